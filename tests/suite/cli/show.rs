use std::fs::File;
use std::io::BufReader;

use super::{Folder, assert_has};

const GAP: usize = 2;
const BACKGROUND: [u8; 3] = [128, 148, 140];
const WHITE: [u8; 3] = [255; 3];

#[derive(PartialEq)]
struct Picture {
    width: usize,
    height: usize,
    bytes: Vec<u8>,
}

impl Picture {
    fn draw(folder: &Folder, arguments: &str, kind: &str) -> Self {
        assert_has(&folder.run(&format!("show {arguments} --output out.png")).success(), &[kind]);
        let mut reader =
            png::Decoder::new(BufReader::new(File::open(folder.path("out.png")).unwrap())).read_info().unwrap();
        let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
        let frame = reader.next_frame(&mut bytes).unwrap();
        Self { width: frame.width as usize, height: frame.height as usize, bytes }
    }

    fn of_query(query: &str, kind: &str) -> Self {
        let folder = Folder::new();
        folder.copy(query, "a.arrow");
        Self::draw(&folder, "a.arrow", kind)
    }

    /// The colour at the middle of a cell, if the picture were a grid of `[rows, columns]`.
    fn at(&self, [rows, columns]: [usize; 2], y: usize, x: usize) -> [u8; 3] {
        let middle = |side: usize, cells, cell| GAP + (side - 2 * GAP) * (2 * cell + 1) / (2 * cells);
        self.bytes.as_chunks().0[middle(self.height, rows, y) * self.width + middle(self.width, columns, x)]
    }
}

#[test]
fn digits_make_a_contact_sheet_stretched_over_their_range() {
    let folder = Folder::new();
    let sheet =
        Picture::draw(&folder, "digits.parquet image", "a contact sheet of 64 rows; black is 0 and white is 16");
    assert_eq!((sheet.width, sheet.height), (530, 530));
    let first = Picture::draw(&folder, "digits.parquet --rows 1", "white is 15");
    assert_eq!([0, 1, 2, 3, 4, 5, 6, 7].map(|x| first.at([8, 8], 1, x)[0] / 17), [0, 0, 13, 15, 10, 15, 5, 0]);
    assert!(Picture::draw(&folder, "digits.parquet --rows 1 --start 1796", "1 row") != first);
}

#[test]
fn channels_may_come_last_or_first() {
    let image = "tensor('[[[255, 0, 0], [0, 200, 0]], [[0, 0, 100], [9, 9, 9]]]', 'uint8')";
    let last = Picture::of_query(&format!("SELECT {image} AS t"), "contact sheet");
    assert_eq!([(0, 0), (0, 1), (1, 0)].map(|(y, x)| last.at([2, 2], y, x)), [[255, 0, 0], [0, 200, 0], [0, 0, 100]]);
    assert!(Picture::of_query(&format!("SELECT tensor_transpose({image}, 2, 0, 1) AS t"), "contact sheet") == last);
}

#[test]
fn vectors_make_one_heat_map_with_gaps_for_what_is_missing() {
    let folder = Folder::new();
    folder.write("a.jsonl", "{\"s\": {\"t\": [-2, 0, 2]}}\n{\"s\": null}\n{\"s\": {\"t\": [\"NaN\"]}}\n");
    let map = Picture::draw(&folder, "a.jsonl s.t", "a heat map of 3 rows; blue is -2 and red is 2");
    let [blue, zero, red] = [0, 1, 2].map(|x| map.at([3, 3], 0, x));
    assert!(blue[2] > 2 * blue[0] && zero == WHITE && red[0] > 2 * red[2]);
    assert_eq!([(1, 0), (2, 0), (2, 1)].map(|(y, x)| map.at([3, 3], y, x)), [BACKGROUND, [255, 0, 255], BACKGROUND]);
}

#[test]
fn a_lone_entry_of_a_huge_sparse_tensor_stays_visible() {
    let map = Picture::of_query("SELECT tensor_sparse([999999999999], [5], 1000000, 1000000) AS t", "heat map");
    let cells = [map.height - 2 * GAP, map.width - 2 * GAP];
    assert_eq!(map.at(cells, 0, 0), WHITE);
    assert_eq!(map.at(cells, cells[0] - 1, cells[1] - 1), [70, 10, 50]);
}

#[test]
fn one_member_of_an_uneven_file_can_be_drawn() {
    let folder = Folder::new().with_sample("safetensors_several.safetensors");
    let map = Picture::draw(&folder, "safetensors_several.safetensors mask", "a heat map of 5 rows");
    assert_eq!([0, 1, 2].map(|x| map.at([5, 3], 4, x) != WHITE), [false, true, false]);
}

#[test]
fn what_cannot_be_drawn_is_refused() {
    let folder = Folder::new().with_sample("numpy_unicode.npy");
    folder.run("show digits.parquet pixels --output out.png").fails(1, &["\"pixels\"", "\"image\""]);
    folder.run("show digits.parquet image --output digits.parquet").fails(1, &[".png"]);
    folder.run("show digits.parquet image --kind chw --output out.png").fails(1, &["[8, 8]"]);
    folder.run("show digits.parquet image --start 1797 --output out.png").fails(1, &["1797"]);
    folder.run("show numpy_unicode.npy --output out.png").fails(1, &["expected numbers", "string"]);
    assert_eq!(folder.names(), ["digits.parquet", "numpy_unicode.npy"]);
}

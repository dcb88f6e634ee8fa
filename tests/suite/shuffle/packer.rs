//! The packer against a reference that places one token at a time.

use rand_mt::Mt;
use tensorcol::compute::{Blocks, Overlong, PackOptions, Packer, Remainder};
use tensorcol::{DType, Result, TensorArray, TensorType};

use super::{assert_mentions, column, texts};

fn tokens(rows: &[&str]) -> TensorArray {
    column(&TensorType::ragged(DType::Int32, 0, &[]).unwrap(), rows)
}

/// All blocks, when the columns are pushed `step` rows at a time.
fn pack(columns: &[&TensorArray], options: &PackOptions, step: usize) -> Result<Vec<Blocks>> {
    let mut packer = Packer::try_new(&columns.iter().map(|column| column.tensor_type()).collect::<Vec<_>>(), options)?;
    let (rows, mut blocks) = (columns[0].len(), Vec::new());
    for start in (0..rows).step_by(step) {
        let parts: Vec<_> =
            columns.iter().map(|column| column.slice_rows(start..rows.min(start + step)).unwrap()).collect();
        blocks.push(packer.push(&parts.iter().collect::<Vec<_>>())?);
    }
    blocks.push(packer.finish()?);
    Ok(blocks)
}

fn packed_texts(blocks: &[Blocks], at: usize) -> Vec<String> {
    blocks.iter().flat_map(|blocks| texts(&blocks.columns()[at])).collect()
}

/// Token, document and position of each place. Tokens count from 1, and padding is -1.
fn reference(lengths: &[usize], length: usize, overlong: Overlong, whole: bool, pad_last: bool) -> Vec<[i32; 3]> {
    let (mut done, mut block, mut first) = (Vec::new(), Vec::<[i32; 3]>::new(), 1);
    for &given in lengths {
        let kept = match overlong {
            Overlong::Drop if given > length => 0,
            Overlong::Truncate => given.min(length),
            _ => given,
        };
        if whole && kept <= length && block.len() + kept > length {
            block.resize(length, [-1, 0, 0]);
            done.append(&mut block);
        }
        for token in first..first + kept as i32 {
            block.push(match block.last() {
                None => [token, 1, 0],
                Some(last) if token == first => [token, last[1] + 1, 0],
                Some(last) => [token, last[1], last[2] + 1],
            });
            if block.len() == length {
                done.append(&mut block);
            }
        }
        first += given as i32;
    }
    if pad_last && !block.is_empty() {
        block.resize(length, [-1, 0, 0]);
        done.append(&mut block);
    }
    done
}

#[test]
fn blocks_equal_the_reference_at_any_batch_size() {
    let mut twister = Mt::new(4);
    let mut below = |bound: u32| (twister.next_u32() % bound) as usize;
    for _ in 0..400 {
        let lengths: Vec<_> = (0..below(20)).map(|_| below(12)).collect();
        let overlong = [Overlong::Split, Overlong::Truncate, Overlong::Drop][below(3)];
        let (length, whole, pad_last, step) = (1 + below(8), below(2) == 0, below(2) == 0, 1 + below(7));
        let total: usize = lengths.iter().sum();
        let items = TensorArray::from_values(total, &[], (1..=total as i32).collect()).unwrap();
        let rows = TensorArray::from_row_lengths(&lengths, items).unwrap();
        let options = PackOptions::new(length)
            .with_overlong(overlong)
            .with_whole(whole)
            .with_remainder(if pad_last { Remainder::Pad } else { Remainder::Drop })
            .with_padding([TensorArray::scalar(-1i64)]);
        let mut places = Vec::new();
        for blocks in pack(&[&rows], &options, step).unwrap() {
            let parts = [&blocks.columns()[0], blocks.document_ids(), blocks.positions()];
            assert!(parts.iter().all(|part| part.tensor_type().shape() == Some(vec![length])));
            let parts = parts.map(|part| part.values::<i32>().unwrap());
            places.extend((0..parts[0].len()).map(|at| parts.map(|part| part[at])));
        }
        assert_eq!(places, reference(&lengths, length, overlong, whole, pad_last), "{lengths:?} by {options:?}");
    }
}

#[test]
fn aligned_columns_of_any_elements_stay_aligned() {
    let ids = tokens(&["[1, 2]", "null", "[3]"]);
    let words = column(&TensorType::ragged(DType::String, 0, &[]).unwrap(), &[r#"["a", "b"]"#, "[]", r#"["c"]"#]);
    let flags = ["[[true, false], [false, true]]", "null", "[[true, true]]"];
    let flags = column(&TensorType::dense(DType::Bool, &[None, Some(2)]).unwrap(), &flags);
    let blocks = pack(&[&ids, &words, &flags], &PackOptions::new(2), 2).unwrap();
    assert_eq!(packed_texts(&blocks, 0), ["[1, 2]", "[3, 0]"]);
    assert_eq!(packed_texts(&blocks, 1), [r#"["a", "b"]"#, r#"["c", ""]"#]);
    assert_eq!(packed_texts(&blocks, 2), ["[[true, false], [false, true]]", "[[true, true], [false, false]]"]);
}

#[test]
fn faults_name_the_row_of_the_whole_input() {
    let (rows, four) = (tokens(&["[1]", "[2]", "[3, 4, 5]"]), PackOptions::new(4));
    let refusal = |columns: &[&TensorArray], options: &PackOptions| pack(columns, options, 2).unwrap_err();
    assert_mentions(
        refusal(&[&rows, &tokens(&["[1]", "[2]", "null"])], &four),
        "packed: row 2: expected aligned lists, but they have 3 and 0 items",
    );
    assert_mentions(refusal(&[&tokens(&["[1]", "[]", "[null]"])], &four), "row 2: the tensor holds a null");
    let strict = PackOptions::new(2).with_overlong(Overlong::Error);
    assert_mentions(refusal(&[&rows], &strict), "row 2: 3 items do not fit a block of 2");
    assert_mentions(refusal(&[&rows], &four.clone().with_remainder(Remainder::Error)), "has 1 of 4 items");
    assert_mentions(refusal(&[&rows], &four.clone().with_padding([TensorArray::scalar(1i64 << 40)])), "cannot hold");
    assert_mentions(refusal(&[&rows], &PackOptions::new(0)), "length of 1 or more");
    assert_mentions(refusal(&[&rows], &PackOptions::new(usize::MAX)), "limit");
    assert_mentions(refusal(&[&TensorArray::scalar(1)], &four), "expected lists");
}

//! The first frame of a GIF, on a canvas of its transparent colour or else of the palette's first.

use gif::{Decoder, Frame};

use super::{Header, Orientation, Outcome, Picture};

fn at_first_frame(bytes: &[u8]) -> Outcome<(Decoder<&[u8]>, Frame<'static>)> {
    let mut decoder = Decoder::new(bytes)?;
    let frame = decoder.next_frame_info()?.ok_or("it has no frame")?.clone();
    Ok((decoder, frame))
}

pub(super) fn header(bytes: &[u8]) -> Outcome<Header> {
    let (decoder, frame) = at_first_frame(bytes)?;
    let side = |canvas: u16, start: u16, length: u16| (usize::from(start) + usize::from(length)).max(canvas.into());
    let (height, width) =
        (side(decoder.height(), frame.top, frame.height), side(decoder.width(), frame.left, frame.width));
    Ok(Header {
        shape: [height, width, 3 + usize::from(frame.transparent.is_some())],
        orientation: Orientation::UNSTATED,
    })
}

pub(super) fn decode(bytes: &[u8], header: &Header) -> Outcome<Picture> {
    let ((mut decoder, frame), [height, width, _]) = (at_first_frame(bytes)?, header.shape);
    let mut colours = [[0, 0, 0, 255]; 256];
    for (colour, stored) in colours.iter_mut().zip(decoder.palette()?.as_chunks::<3>().0) {
        colour[..3].copy_from_slice(stored);
    }
    frame.transparent.into_iter().for_each(|index| colours[usize::from(index)][3] = 0);
    let mut indices = vec![0; decoder.buffer_size()];
    decoder.read_into_buffer(&mut indices)?;
    let mut canvas = vec![colours[usize::from(frame.transparent.unwrap_or(0))]; height * width];
    for (line, indices) in
        canvas.chunks_mut(width).skip(frame.top.into()).zip(indices.chunks(frame.width.max(1).into()))
    {
        let pixels = line[frame.left.into()..].iter_mut();
        pixels.zip(indices).for_each(|(pixel, &index)| *pixel = colours[usize::from(index)]);
    }
    Ok(Picture { shape: [height, width, 4], pixels: canvas.into_flattened() })
}

//! The strided copy behind slicing, transposing and broadcasting, compiled once per element width.
#![allow(
    clippy::needless_range_loop,
    clippy::manual_memcpy,
    reason = "loops over constant ranges become vector shuffles"
)]

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use smallvec::SmallVec;

use super::element::vectorized;
use super::prefetch;

/// Room for short lines is zeroed this much at a time. A longer fill waits for memory before the reading can go on,
/// which at 4 KB makes a flip take twice as long.
pub(crate) const ROOM_BYTES: usize = 512;

/// One axis of a view: how many steps, and how many elements apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stride {
    pub count: usize,
    pub step: isize,
}

pub(crate) type Strides = SmallVec<[Stride; 8]>;

/// Drops axes of one step and joins neighbours that walk on as one.
pub(crate) fn simplify(axes: &[Stride]) -> Strides {
    let mut joined = Strides::new();
    for &axis in axes.iter().filter(|axis| axis.count != 1) {
        match joined.last_mut() {
            Some(outer) if outer.step == axis.step * axis.count as isize => {
                *outer = Stride { count: outer.count * axis.count, step: axis.step };
            }
            _ => joined.push(axis),
        }
    }
    joined
}

/// Calls `visit` with the position of each point of `axes`, in row-major order.
#[inline(always)]
fn walk(axes: &[Stride], start: usize, mut visit: impl FnMut(usize)) {
    let (last, outer) = axes.split_last().unwrap_or((&Stride { count: 1, step: 0 }, &[]));
    let mut counters = SmallVec::<[usize; 8]>::from_elem(0, outer.len());
    let mut base = start as isize;
    'lines: loop {
        for nth in 0..last.count as isize {
            visit((base + nth * last.step) as usize);
        }
        for (counter, axis) in counters.iter_mut().zip(outer).rev() {
            *counter += 1;
            base += axis.step;
            if *counter < axis.count {
                continue 'lines;
            }
            *counter = 0;
            base -= axis.step * axis.count as isize;
        }
        return;
    }
}

/// Appends the view of `source` that begins at `start`.
pub(crate) fn copy<T: Pod + Default>(source: &[T], start: usize, axes: &[Stride], out: &mut Vec<T>) {
    if axes.iter().any(|axis| axis.count == 0) {
        return;
    }
    let axes = simplify(axes);
    macro_rules! for_small {
        ($size:expr, $loop:ident($($argument:expr),+)) => {
            match $size {
                2 => $loop::<T, 2>($($argument),+),
                3 => $loop::<T, 3>($($argument),+),
                _ => $loop::<T, 4>($($argument),+),
            }
        };
    }
    match *axes {
        [] => out.push(source[start]),
        [ref outer @ .., pixels, Stride { count: channels @ 2..=4, step: 1 }]
            if pixels.step == -(channels as isize) =>
        {
            for_small!(channels, reverse_groups(source, start, outer, pixels.count, out));
        }
        [ref outer @ .., Stride { count, step: 1 }] => walk(outer, start, |at| {
            let line = &source[at..at + count];
            prefetch::beyond(line);
            prefetch::room_after(out, count);
            out.extend_from_slice(line);
        }),
        [ref outer @ .., Stride { count, step: 0 }] => {
            walk(outer, start, |at| out.resize(out.len() + count, source[at]))
        }
        [ref outer @ .., pixels, Stride { count: channels @ 2..=4, step }] if pixels.count > 4 => {
            for_small!(channels, interleave(source, start, outer, pixels, step, out));
        }
        [ref outer @ .., Stride { count, step: -1 }] => reverse_groups::<T, 1>(source, start, outer, count, out),
        [ref outer @ .., Stride { count, step: step @ 2..=4 }] => {
            for_small!(step, every_nth(source, start, outer, count, out))
        }
        [ref outer @ .., Stride { count, step }] => walk(outer, start, |at| {
            out.extend((0..count as isize).map(|nth| source[(at as isize + nth * step) as usize]));
        }),
    }
}

/// Lets `fill` write a line of `len` values for each point of `outer`, with no capacity check inside it.
#[inline(always)]
fn fill_lines<T: Pod + Default>(
    outer: &[Stride],
    start: usize,
    len: usize,
    out: &mut Vec<T>,
    fill: impl Fn(usize, &mut [T]),
) {
    let (mut done, step) = (out.len(), len.max(ROOM_BYTES / size_of::<T>()));
    let end = done + len * outer.iter().map(|axis| axis.count).product::<usize>();
    vectorized(
        #[inline(always)]
        || {
            walk(
                outer,
                start,
                #[inline(always)]
                |at| {
                    if done + len > out.len() {
                        prefetch::room_after(out, step);
                        out.resize(end.min(done + step), T::default());
                    }
                    fill(at, &mut out[done..done + len]);
                    done += len;
                },
            )
        },
    )
}

/// A horizontal flip: the pixels backwards, the `N` channels of each in order.
fn reverse_groups<T: Pod + Default, const N: usize>(
    source: &[T],
    start: usize,
    outer: &[Stride],
    count: usize,
    out: &mut Vec<T>,
) {
    fill_lines(
        outer,
        start,
        count * N,
        out,
        #[inline(always)]
        |at, to| {
            let from = &source[at + N - count * N..at + N];
            prefetch::beyond(from);
            if size_of::<[T; N]>() == 3 && reverse_rgb(cast_slice(from), cast_slice_mut(to)) {
                return;
            }
            for (to, from) in to.as_chunks_mut::<N>().0.iter_mut().zip(from.as_chunks::<N>().0.iter().rev()) {
                *to = *from;
            }
        },
    )
}

/// Reverses a line of three-byte pixels, if it can. Compilers do not find this shuffle, which is over twice as fast as
/// their loop.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
fn reverse_rgb(from: &[u8], to: &mut [u8]) -> bool {
    #[cfg(target_arch = "x86_64")]
    if from.len() >= 18 && is_x86_feature_detected!("ssse3") {
        // SAFETY: the processor was just seen to have the feature, which is all that the function asks.
        unsafe { reverse_by_fives(from, to) };
        return true;
    }
    false
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "ssse3")]
#[inline]
fn reverse_by_fives(from: &[u8], to: &mut [u8]) {
    // Each reverses five pixels. The byte that is left over is overwritten later.
    const FROM_THE_END: [u8; 16] = [13, 14, 15, 10, 11, 12, 7, 8, 9, 4, 5, 6, 1, 2, 3, 0];
    const FROM_THE_START: [u8; 16] = [15, 12, 13, 14, 9, 10, 11, 6, 7, 8, 3, 4, 5, 0, 1, 2];
    let shuffled = |bytes: &[u8], order: [u8; 16]| -> [u8; 16] {
        bytemuck::cast(std::arch::x86_64::_mm_shuffle_epi8(bytemuck::pod_read_unaligned(bytes), bytemuck::cast(order)))
    };
    let (len, to) = (from.len(), &mut to[..from.len()]);
    let mut left = len;
    while left >= 16 {
        to[len - left..][..16].copy_from_slice(&shuffled(&from[left - 16..left], FROM_THE_END));
        left -= 15;
    }
    to[len - 16..].copy_from_slice(&shuffled(&from[..16], FROM_THE_START));
    to[len - 16] = from[17];
}

/// One channel out of `N`, as in HWC to CHW.
fn every_nth<T: Pod + Default, const N: usize>(
    source: &[T],
    start: usize,
    outer: &[Stride],
    count: usize,
    out: &mut Vec<T>,
) {
    vectorized(
        #[inline(always)]
        || {
            walk(
                outer,
                start,
                #[inline(always)]
                |at| {
                    // The last pixel is read whole where the source has room, which keeps the loop to whole vectors.
                    let pixels = source[at..source.len().min(at + count * N)].as_chunks::<N>().0;
                    out.extend(pixels.iter().map(|pixel| pixel[0]));
                    if pixels.len() < count {
                        out.push(source[at + (count - 1) * N]);
                    }
                },
            )
        },
    )
}

/// `N` planes into the channels of each pixel, as in CHW to HWC.
fn interleave<T: Pod + Default, const N: usize>(
    source: &[T],
    start: usize,
    outer: &[Stride],
    pixels: Stride,
    plane_step: isize,
    out: &mut Vec<T>,
) {
    fill_lines(
        outer,
        start,
        pixels.count * N,
        out,
        #[inline(always)]
        |at, line| {
            let line = line.as_chunks_mut::<N>().0;
            let plane = |channel: usize| at.wrapping_add_signed(channel as isize * plane_step);
            if pixels.step == 1 {
                let planes: [&[T]; N] = std::array::from_fn(|channel| &source[plane(channel)..][..line.len()]);
                for (pixel, to) in line.iter_mut().enumerate() {
                    for channel in 0..N {
                        to[channel] = planes[channel][pixel];
                    }
                }
            } else {
                for (pixel, to) in line.iter_mut().enumerate() {
                    for (channel, to) in to.iter_mut().enumerate() {
                        *to = source[plane(channel).wrapping_add_signed(pixel as isize * pixels.step)];
                    }
                }
            }
        },
    )
}

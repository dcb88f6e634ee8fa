//! Resizing the first two axes.

use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::{F32, F32x3, U8, U8x3, U8x4};
use fast_image_resize::{FilterType, PixelTrait, ResizeAlg, ResizeOptions, Resizer};

use crate::array::Frame;
use crate::array::values::cast::round_to;
use crate::array::values::element::{Element, Number};
use crate::array::values::gather::Gather;
use crate::error::named;
use crate::limits::check_expansion;
use crate::types::{Dims, Shown, shape};
use crate::{DType, Result, TensorArray, TensorType};

words! {
    /// How new pixels come from old ones, as in Pillow. All but the nearest are antialiased.
    pub enum ResizeMethod {
        /// A triangle.
        Bilinear = "bilinear",
        /// The pixel under each new one's centre. It takes any elements, and so suits masks.
        Nearest = "nearest",
        /// Catmull-Rom's cubic.
        Bicubic = "bicubic",
        /// Lanczos's window of three lobes.
        Lanczos = "lanczos",
    }
}

/// An image without an axis of channels has `one`.
pub(super) fn sides_and_channels<T: Copy + Into<Option<usize>>>(shape: &[T], one: T) -> Result<[T; 3]> {
    match *shape {
        [height, width] => Ok([height, width, one]),
        [height, width, channels] => Ok([height, width, channels]),
        _ => bail!(Shape, "expected [height, width] or [height, width, channels], but the shape is {}", Shown(shape)),
    }
}

/// The size to resize to.
#[derive(Clone, Copy)]
pub(crate) enum Target {
    Sides([usize; 2]),
    Shorter(usize),
}

impl Target {
    pub(super) fn sides_for(self, [height, width]: [usize; 2]) -> Result<[usize; 2]> {
        ensure!(height > 0 && width > 0, Shape, "cannot resize an image of {height} by {width} pixels");
        Ok(match self {
            Self::Sides(sides) => sides,
            Self::Shorter(size) => [height, width].map(|side| size.saturating_mul(side) / height.min(width)),
        })
    }

    pub(crate) fn result_type(self, images: &TensorType, method: ResizeMethod) -> Result<TensorType> {
        let (dense, dtype) = (images.as_dense()?, images.dtype());
        let [height, width, _] = sides_and_channels(dense.dims(), Some(1))?;
        let is_empty = matches!(self, Self::Sides([0, _] | [_, 0]) | Self::Shorter(0));
        ensure!(!is_empty, Value, "expected a size of 1 or more");
        ensure!(
            method == ResizeMethod::Nearest || dtype == DType::UInt8 || dtype.is_float(),
            Type,
            "{method} takes uint8 or floats, not {dtype}; resize a mask with the method nearest, or cast it"
        );
        let sides = match (self, height.zip(width)) {
            (Self::Sides(sides), _) => sides.map(Some),
            (_, Some(known)) => self.sides_for(known.into())?.map(Some),
            _ => [None; 2],
        };
        let dims: Dims = shape::joined(&[&sides, &dense.dims()[2..]]);
        Ok(dense.with_dims(&dims)?.named_like([images]))
    }

    pub(crate) fn resize(self, images: &TensorArray, method: ResizeMethod) -> Result<TensorArray> {
        let (ty, images) = (self.result_type(&images.ty, method)?, images.as_dense()?);
        let (mut frame, mut jobs, mut total) = (Frame::default(), Vec::new(), 0usize);
        for row in 0..images.len {
            if images.is_null(row) {
                frame.push_null(&ty);
                continue;
            }
            let from = sides_and_channels(&images.row_shape(row), 1)?;
            let [height, width] = self.sides_for([from[0], from[1]]).map_err(|error| error.at_row(row))?;
            let to = [height, width, from[2]];
            total = total.saturating_add(shape::dense_size(&to).map_err(|error| error.at_row(row))?);
            frame.push(&to[..ty.rank()]);
            jobs.push(Job { start: images.first_value(row), from, to });
        }
        check_expansion(total, images.dtype().width())?;
        let mut resampler = Resampler::new(method);
        let values = match images.dtype() {
            _ if method == ResizeMethod::Nearest => by_nearest(&images, &jobs, total)?,
            DType::UInt8 => u8::into_array(each_job(images.values()?, &jobs, total, |from, to| {
                resampler.bytes(from, whole(from.1), to)
            })?),
            dtype => {
                let singles = images.astype(DType::Float32)?;
                let resized = each_job(singles.values()?, &jobs, total, |from, to| resampler.floats(from, to))?;
                round_to(f32::into_array(resized), dtype)?
            }
        };
        Ok(frame.finish(ty.clone(), values)?.typed(ty))
    }
}

/// Resizes [height, width] or [height, width, channels] as Pillow does. The elements are new.
///
/// Floats are computed in `float32`. Four channels of `uint8` are RGBA, whose colours are weighted by their alpha.
///
/// # Errors
/// If the shape is another or empty, or the elements are neither `uint8` nor floats and the method is not the nearest.
pub fn resize(images: &TensorArray, height: usize, width: usize, method: ResizeMethod) -> Result<TensorArray> {
    named("resize", || Target::Sides([height, width]).resize(images, method))
}

/// Like [`resize`], so that the shorter side has `size`. The longer keeps the proportion, rounded down.
pub fn resize_shorter(images: &TensorArray, size: usize, method: ResizeMethod) -> Result<TensorArray> {
    named("resize_shorter", || Target::Shorter(size).resize(images, method))
}

struct Job {
    start: usize,
    from: [usize; 3],
    to: [usize; 3],
}

/// Elements with their height, width and channels.
type Source<'a, T> = (&'a [T], [usize; 3]);
type Destination<'a, T> = (&'a mut [T], [usize; 3]);

fn whole([height, width, _]: [usize; 3]) -> [f64; 2] {
    [height as f64, width as f64]
}

fn each_job<T: Number>(
    values: &[T],
    jobs: &[Job],
    total: usize,
    mut resize: impl FnMut(Source<T>, Destination<T>) -> Result<()>,
) -> Result<Vec<T>> {
    let (mut resized, mut end) = (vec![T::default(); total], 0);
    for &Job { start, from, to } in jobs {
        let size: usize = to.iter().product();
        end += size;
        resize((&values[start..][..from.iter().product()], from), (&mut resized[end - size..end], to))?;
    }
    Ok(resized)
}

fn by_nearest(images: &TensorArray, jobs: &[Job], total: usize) -> Result<arrow::array::ArrayRef> {
    // Pillow adds its steps up, and where a centre lies on an edge their rounding decides.
    let under_centres = |from: usize, to: usize| {
        let step = from as f64 / to as f64;
        std::iter::successors(Some(step / 2.0), move |at| Some(at + step))
            .take(to)
            .map(move |at| (at as usize).min(from - 1))
    };
    let mut out = Gather::new(images.dtype(), &[images.flat_values()])?;
    out.expect(total)?;
    for &Job { start, from: [height, width, channels], to } in jobs {
        let columns: Vec<_> = under_centres(width, to[1]).collect();
        under_centres(height, to[0])
            .for_each(|line| out.blocks(0, start + line * width * channels, &columns, channels));
    }
    out.finish()
}

pub(super) struct Resampler {
    resizer: Resizer,
    filter: FilterType,
}

impl Resampler {
    pub(super) fn new(method: ResizeMethod) -> Self {
        let filter = match method {
            ResizeMethod::Bicubic => FilterType::CatmullRom,
            ResizeMethod::Lanczos => FilterType::Lanczos3,
            _ => FilterType::Bilinear,
        };
        Self { resizer: Resizer::new(), filter }
    }

    /// The image reaches `extent` pixels down and across, which may end inside its last ones.
    pub(super) fn bytes(&mut self, from: Source<u8>, extent: [f64; 2], to: Destination<u8>) -> Result<()> {
        let ([height, width, channels], [new_height, new_width, _]) = (from.1, to.1);
        // What overshoots is clipped after each pass, so their order shows. Pillow's first goes across.
        if self.filter != FilterType::Bilinear && channels != 4 && height != new_height && width != new_width {
            let (mut between, shape) = (vec![0; height * new_width * channels], [height, new_width, channels]);
            self.bytes(from, [height as f64, extent[1]], (&mut between, shape))?;
            return self.bytes((&between, shape), [extent[0], new_width as f64], to);
        }
        match channels {
            3 => self.pixels::<U8x3, _>(from, extent, to),
            4 => self.pixels::<U8x4, _>(from, extent, to),
            _ => self.planes::<U8, _>(from, extent, to),
        }
    }

    fn floats(&mut self, from: Source<f32>, to: Destination<f32>) -> Result<()> {
        match from.1[2] {
            3 => self.pixels::<F32x3, _>(from, whole(from.1), to),
            _ => self.planes::<F32, _>(from, whole(from.1), to),
        }
    }

    /// Each channel by itself.
    fn planes<P: PixelTrait, T: Number>(
        &mut self,
        from: Source<T>,
        extent: [f64; 2],
        to: Destination<T>,
    ) -> Result<()> {
        let ([height, width, channels], [new_height, new_width, _]) = (from.1, to.1);
        if channels == 1 {
            return self.pixels::<P, T>(from, extent, to);
        }
        let mut resized = vec![T::default(); new_height * new_width];
        for channel in 0..channels {
            let plane: Vec<_> = from.0.iter().copied().skip(channel).step_by(channels).collect();
            self.pixels::<P, T>((&plane, [height, width, 1]), extent, (&mut resized, [new_height, new_width, 1]))?;
            to.0.iter_mut().skip(channel).step_by(channels).zip(&resized).for_each(|(element, &new)| *element = new);
        }
        Ok(())
    }

    fn pixels<P: PixelTrait, T: Number>(
        &mut self,
        from: Source<T>,
        extent: [f64; 2],
        to: Destination<T>,
    ) -> Result<()> {
        let options =
            ResizeOptions::new().resize_alg(ResizeAlg::Convolution(self.filter)).crop(0.0, 0.0, extent[1], extent[0]);
        let mut resize = || -> std::result::Result<(), Box<dyn std::error::Error>> {
            let source =
                TypedImageRef::<P>::from_buffer(from.1[1] as u32, from.1[0] as u32, bytemuck::cast_slice(from.0))?;
            let mut resized =
                TypedImage::<P>::from_buffer(to.1[1] as u32, to.1[0] as u32, bytemuck::cast_slice_mut(to.0))?;
            Ok(self.resizer.resize_typed(&source, &mut resized, &options)?)
        };
        resize().map_err(|reason| error!(Value, "cannot resize: {reason}"))
    }
}

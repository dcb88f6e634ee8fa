//! Functions of images.

use crate::functions::{Args, Bound, FunctionSpec, Growth, Param, ParamKind, ShapeUse};
use crate::{Result, compute};

const BYTES: Param =
    Param::new("bytes", "Encoded images, or Hugging Face's structs of `bytes` and `path`.", ParamKind::Column);
const T: Param = Param::tensor("t", "Images of [height, width] or [height, width, channels].");
const MODE: Param = Param::text(
    "mode",
    "`RGB`, `RGBA` or `L`, which have 3, 4 and 1 channels; or `P` or `I;16` for the numbers in a PNG mask.",
)
.or("RGB");
const ON_ERROR: Param =
    Param::options(&[
        Param::text("on_error", "`null` gives null for a broken image, and `error` names its row.").or("error")
    ]);
const HEIGHT: Param = Param::integer("height", "The new height.");
const WIDTH: Param = Param::integer("width", "The new width.");
const SIZE: Param = Param::integer("size", "The new length of the shorter side.");
const METHOD: Param = Param::text("method", "`bilinear`, `nearest`, `bicubic` or `lanczos`.").or("bilinear");
const ENCODE: &[Param] = &[
    T,
    Param::text("format", "`jpeg`, `png`, or `webp`, which is lossless."),
    Param::options(&[Param::integer("quality", "That of a JPEG, from 1 to 100. By default 90.").optional()]),
];

/// The bind of this name, where the build has the codecs.
macro_rules! with_codecs {
    ($bind:ident) => {{
        #[cfg(feature = "images")]
        let bind: fn(&Args) -> Result<Bound> = binds::$bind;
        #[cfg(not(feature = "images"))]
        let bind: fn(&Args) -> Result<Bound> = |_| bail!(Value, "this build lacks the cargo feature `images`");
        bind
    }};
}

pub(super) const IMAGES: &[FunctionSpec] = &[
    FunctionSpec::scalar("tensor_decode_image", &[BYTES, MODE, ON_ERROR], with_codecs!(decode))
        .with_summary("A JPEG, PNG, WebP or GIF as `uint8` [height, width, channels], turned as its EXIF says.")
        .with_example(
            "tensor_decode_image(tensor_encode_image(tensor('[[0, 9]]', 'uint8'), 'png'))",
            "[[[0, 0, 0], [9, 9, 9]]]",
        )
        .using_shapes(ShapeUse::None)
        .growing(Growth::Unknown),
    FunctionSpec::scalar("tensor_encode_image", ENCODE, with_codecs!(encode))
        .with_summary("The bytes of a file that holds a `uint8` image.")
        .with_example(
            "tensor_from_bytes(tensor_encode_image(tensor('[[0]]', 'uint8'), 'jpeg'), 'uint8')[':2']",
            "[255, 216]",
        ),
    FunctionSpec::scalar("tensor_image_shape", &[BYTES, ON_ERROR], with_codecs!(shape))
        .with_summary("The height and width that decoding would give, and the stored channels, from the header alone.")
        .with_example("tensor_image_shape(tensor_encode_image(tensor('[[0, 9]]', 'uint8'), 'png'))", "[1, 2, 1]")
        .using_shapes(ShapeUse::None),
    FunctionSpec::scalar("tensor_resize", &[T, HEIGHT, WIDTH, METHOD], with_codecs!(resize))
        .with_summary("Resizes the first two axes of `uint8` or floats as Pillow does. `nearest` takes any masks.")
        .with_example("tensor_resize(tensor('[[0, 100]]', 'uint8'), 1, 4)", "[[0, 25, 75, 100]]"),
    FunctionSpec::scalar("tensor_resize_shorter", &[T, SIZE, METHOD], with_codecs!(resize))
        .with_summary("Resizes the shorter side, and the longer in proportion, rounded down.")
        .with_example("tensor_resize_shorter(tensor('[[1, 2]]'), 2, 'nearest')", "[[1, 1, 2, 2], [1, 1, 2, 2]]")
        .growing(Growth::Unknown),
    FunctionSpec::scalar("tensor_center_crop", &[T, HEIGHT, WIDTH], center_crop)
        .with_summary("The window in the middle, placed as torchvision places it. A smaller image is an error.")
        .with_example("tensor_center_crop(tensor('[[1, 2, 3, 4]]'), 1, 2)", "[[2, 3]]"),
];

/// What the planner makes of a resize of a decode. Without a width, the height is that of the shorter side.
#[cfg(feature = "sql")]
pub(crate) const DECODE_RESIZED: &FunctionSpec = &FunctionSpec::scalar(
    "tensor_decode_image and resize",
    &[BYTES, MODE, ON_ERROR, METHOD, HEIGHT, WIDTH.optional()],
    with_codecs!(decode_resized),
)
.growing(Growth::Unknown);

fn center_crop(args: &Args) -> Result<Bound> {
    let (height, width) = (args.integer("height")?, args.integer("width")?);
    let ty = compute::manipulate::crop::center_crop_type(args.tensor_type("t")?, height, width)?;
    Bound::by(ty, move |given| compute::center_crop(&given[0], height, width))
}

#[cfg(feature = "images")]
mod binds {
    use crate::compute::image::decode::{self, check_encoded, decoded_type, image_shape_type};
    use crate::compute::image::encode::encoded_type;
    use crate::compute::image::resize::Target;
    use crate::compute::{self, ImageMode, OnError};
    use crate::functions::{Args, Bound};
    use crate::{Result, TensorArray, TensorType};

    fn of_encoded(
        args: &Args,
        ty: TensorType,
        kernel: impl Fn(&dyn arrow::array::Array) -> Result<TensorArray> + Send + Sync + 'static,
    ) -> Result<Bound> {
        args.fields("bytes").try_for_each(|field| check_encoded(field.data_type()))?;
        Bound::of_columns(ty, Box::new(move |columns| kernel(columns[0].1)?.to_tagged()))
    }

    fn decoding(args: &Args) -> Result<(ImageMode, OnError)> {
        ensure!(!args.text("mode")?.contains('='), Value, "options follow the mode, as in 'RGB', 'on_error=null'");
        Ok((args.word("mode")?, args.word("on_error")?))
    }

    pub(super) fn decode(args: &Args) -> Result<Bound> {
        let (mode, on_error) = decoding(args)?;
        of_encoded(args, decoded_type(mode)?, move |images| decode::decode_image(images, mode, on_error))
    }

    #[cfg(feature = "sql")]
    pub(super) fn decode_resized(args: &Args) -> Result<Bound> {
        let (decoding, method, height) = (decoding(args)?, args.word("method")?, args.integer("height")?);
        let target =
            args.given("width", Args::integer)?.map_or(Target::Shorter(height), |width| Target::Sides([height, width]));
        let ty = target.result_type(&decoded_type(decoding.0)?, method)?;
        of_encoded(args, ty, move |images| decode::decode_resized(images, decoding, target, method))
    }

    pub(super) fn shape(args: &Args) -> Result<Bound> {
        let on_error = args.word("on_error")?;
        of_encoded(args, image_shape_type()?, move |images| decode::image_shape(images, on_error))
    }

    pub(super) fn encode(args: &Args) -> Result<Bound> {
        let (format, quality) = (args.word("format")?, args.given("quality", Args::integer)?);
        let ty = encoded_type(args.tensor_type("t")?, format, quality)?;
        Bound::by(ty, move |given| compute::encode_image(&given[0], format, quality))
    }

    pub(super) fn resize(args: &Args) -> Result<Bound> {
        let target = match args.given("size", Args::integer)? {
            Some(size) => Target::Shorter(size),
            None => Target::Sides([args.integer("height")?, args.integer("width")?]),
        };
        let method = args.word("method")?;
        Bound::by(target.result_type(args.tensor_type("t")?, method)?, move |given| target.resize(&given[0], method))
    }
}

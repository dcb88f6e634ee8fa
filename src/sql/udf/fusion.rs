//! Makes one call of a decode and the resize around it, so that no batch of whole images is held.

use datafusion::logical_expr::expr::ScalarFunction;
use datafusion::logical_expr::{Expr, lit};

use super::scalar::TensorFunction;
use crate::functions::DECODE_RESIZED;

/// The call that does the work of `function` on `arguments`, if there is one.
pub(super) fn fused(function: &str, arguments: &[Expr]) -> Option<Expr> {
    let sides = match function {
        "tensor_resize" => 2,
        "tensor_resize_shorter" => 1,
        _ => return None,
    };
    let (Expr::ScalarFunction(decode), resizing) = arguments.split_first()? else { return None };
    let is_decode = decode.name() == "tensor_decode_image" && decode.func.inner().is::<TensorFunction>();
    let ((bytes, decoding), (sizes, method)) = (decode.args.split_first()?, resizing.split_at_checked(sides)?);
    let is_written = |constant: &Expr| constant.as_literal().is_some_and(|value| !value.is_null());
    let or = |given: Option<&Expr>, default: &str| given.cloned().unwrap_or_else(|| lit(default));
    let method = or(method.first(), "bilinear");
    let is_smooth = !method.as_literal()?.try_as_str()??.trim().eq_ignore_ascii_case("nearest");
    let mode = or(decoding.first(), "RGB");
    let has_colours = mode.as_literal()?.try_as_str()??.trim().starts_with(['r', 'R', 'l', 'L']);
    if !is_decode || !is_smooth || !has_colours || !decoding.iter().chain(sizes).all(is_written) {
        return None;
    }
    let arguments = [&[bytes.clone(), mode, or(decoding.get(1), ""), method], sizes].concat();
    let bare = (0..arguments.len()).map(|position| position > 0).collect();
    Some(Expr::ScalarFunction(ScalarFunction::new_udf(TensorFunction::udf(DECODE_RESIZED, Some(bare)), arguments)))
}

//! Ray Data's tensor extension types.

use arrow::datatypes::Field;

use super::converted::Column;
use super::extension_metadata;
use super::shaping::{shaped_lists, variable_tensors};
use crate::Result;
use crate::types::shape::dims_of;

pub(super) const EXTENSION_PREFIX: &str = "ray.data.";

pub(super) fn recognise(field: &Field) -> Result<Option<Column>> {
    match field.extension_type_name().and_then(|name| name.strip_prefix(EXTENSION_PREFIX)) {
        Some("arrow_tensor" | "arrow_tensor_v2") => {
            shaped_lists(field, &dims_of(&extension_metadata::<Vec<usize>>(field)?)).map(Some)
        }
        Some("arrow_variable_shaped_tensor") => variable_tensors(field, extension_metadata(field)?).map(Some),
        _ => Ok(None),
    }
}

/// The JSON for a pickle of one integer, or of one tuple of integers. Any other pickle gives `None`.
pub(super) fn pickle_to_json(pickle: &[u8]) -> Option<String> {
    let (mut rest, mut numbers, mut is_tuple) = (pickle, Vec::new(), false);
    loop {
        // The opcodes are named as in Python's `pickletools`.
        let (number, after): (Option<i32>, &[u8]) = match rest {
            // PROTO, BINPUT; MEMOIZE, MARK; FRAME
            [0x80 | b'q', _, after @ ..] | [0x94 | b'(', after @ ..] | [0x95, _, _, _, _, _, _, _, _, after @ ..] => {
                (None, after)
            }
            // STOP
            [b'.'] if is_tuple => return Some(serde_json::json!(numbers).to_string()),
            [b'.'] if numbers.len() == 1 => return numbers.first().map(i32::to_string),
            _ if is_tuple => return None,
            // BININT1, BININT2, BININT
            [b'K', a, after @ ..] => (Some(i32::from(*a)), after),
            [b'M', a, b, after @ ..] => (Some(u16::from_le_bytes([*a, *b]).into()), after),
            [b'J', a, b, c, d, after @ ..] => (Some(i32::from_le_bytes([*a, *b, *c, *d])), after),
            // EMPTY_TUPLE, TUPLE, TUPLE1 to TUPLE3
            [b')' | b't' | 0x85..=0x87, after @ ..] => {
                is_tuple = true;
                (None, after)
            }
            _ => return None,
        };
        numbers.extend(number);
        rest = after;
    }
}

#[cfg(test)]
mod tests {
    use super::pickle_to_json;

    #[test]
    fn pickles_of_integers_become_json_and_others_do_not() {
        let cases: [(&[u8], Option<&str>); 7] = [
            (b"\x80\x05K\x02.", Some("2")),
            (b"\x80\x05).", Some("[]")),
            (b"\x80\x05\x95\x08\x00\x00\x00\x00\x00\x00\x00Jp\x11\x01\x00\x85\x94.", Some("[70000]")),
            (b"\x80\x02(K\x01M,\x01K\x03K\x04tq\x00.", Some("[1,300,3,4]")),
            (b"\x80\x02K\x01\x85q\x00K\x02\x86q\x01.", None),
            (b"\x80\x02c__builtin__\nlen\nq\x00.", None),
            (b"\x80\x05K\x02", None),
        ];
        for (pickle, json) in cases {
            assert_eq!(pickle_to_json(pickle).as_deref(), json, "{pickle:?}");
        }
    }
}

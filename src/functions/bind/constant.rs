//! Arguments that must be known while planning: shapes, axes, names and options.

use arrow::array::Array;

use super::Argument;
use crate::functions::{Param, ParamKind};
use crate::options::Options;
use crate::{DType, Element, Result, TensorArray};

#[derive(Debug)]
pub(super) enum Constant {
    Integer(i128),
    Number(f64),
    Flag(bool),
    /// JSON too.
    Text(String),
    Integers(Vec<i64>),
}

fn expected(kind: ParamKind) -> &'static str {
    match kind {
        ParamKind::Integer => "an integer",
        ParamKind::Number => "a number",
        ParamKind::Flag => "true or false",
        ParamKind::Axis | ParamKind::Axes | ParamKind::Integers => "an integer or a list of integers",
        ParamKind::Json => "a value, a list or JSON text",
        _ => "text",
    }
}

fn plain<T: Element>(value: &TensorArray) -> Result<T> {
    Ok(value.astype(T::DTYPE)?.get(0, &[])?.unwrap_or_default())
}

impl Constant {
    /// `None` if it is left out or NULL.
    pub(super) fn read(param: &Param, arguments: &[Argument]) -> Result<Option<Self>> {
        match arguments {
            [] if (param.kind, param.arity.repeats()) != (ParamKind::Integers, true) => return Ok(None),
            [only] => return Self::read_one(param, only),
            _ => {}
        }
        let one = |argument: &Argument| match Self::read_one(param, argument)? {
            Some(Self::Integers(one)) if one.len() == 1 && !argument.field.data_type().is_nested() => Ok(one[0]),
            _ => bail!(Value, "expected either one list or separate integers"),
        };
        Ok(Some(Self::Integers(arguments.iter().map(one).collect::<Result<_>>()?)))
    }

    fn read_one(&Param { name, kind, arity, .. }: &Param, argument: &Argument) -> Result<Option<Self>> {
        let expected = expected(kind);
        let Some(array) = &argument.constant else { bail!(Value, "{name} must be {expected}, written in the query") };
        let Some(value) = (array.logical_null_count() == 0).then(|| argument.tensors()).transpose()?.flatten() else {
            ensure!(!arity.repeats(), Value, "{name} must be {expected}, but it is NULL");
            return Ok(None);
        };
        let json = || if argument.is_text() { plain(&value) } else { value.to_json(0) };
        Ok(Some(match (kind, (value.ty.rank() == 0).then(|| value.dtype())) {
            (ParamKind::Integer, Some(DType::UInt64)) => Self::Integer(plain::<u64>(&value)?.into()),
            (ParamKind::Integer, Some(dtype)) if dtype.is_integer() => Self::Integer(plain::<i64>(&value)?.into()),
            (ParamKind::Number, Some(dtype)) if dtype.is_integer() || dtype.is_float() => Self::Number(plain(&value)?),
            (ParamKind::Flag, Some(DType::Bool)) => Self::Flag(plain(&value)?),
            (ParamKind::Text | ParamKind::DType | ParamKind::Options(_), Some(DType::String)) => {
                Self::Text(plain(&value)?)
            }
            (ParamKind::Json, _) => Self::Text(json()?),
            (ParamKind::Axis | ParamKind::Axes | ParamKind::Integers, _) => {
                let text: String = json()?;
                let integers =
                    serde_json::from_str(&text).or_else(|_| serde_json::from_str(&text).map(|one| vec![one]));
                Self::Integers(integers.map_err(|_| error!(Value, "{name} must be {expected}, but it is {text}"))?)
            }
            (_, Some(DType::String)) => bail!(Type, "{name} must be {expected}, but it is {:?}", json()?),
            _ => bail!(Type, "{name} must be {expected}, but it is {}", argument.field.data_type()),
        }))
    }

    /// The value that `options` give to `param`.
    pub(super) fn of_option(param: &Param, options: &mut Options) -> Result<Option<Self>> {
        Ok(match param.kind {
            ParamKind::Integer => options.value(param.name)?.map(Self::Integer),
            ParamKind::Number => options.value(param.name)?.map(Self::Number),
            ParamKind::Flag => options.value(param.name)?.map(Self::Flag),
            ParamKind::Axis | ParamKind::Axes | ParamKind::Integers => {
                options.value(param.name)?.map(|one| Self::Integers(vec![one]))
            }
            _ => options.text(param.name).map(Self::Text),
        })
    }

    pub(super) fn default_of(param: &Param) -> Result<Option<Self>> {
        Self::of_option(param, &mut Options::from_pairs(param.default.map(|default| (param.name, default)))?)
    }
}

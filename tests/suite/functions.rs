//! A function's `bind` and its kernel work out the result type apart, so they are compared over many types.

use tensorcol::functions::{self, Operand, Param, ParamKind};
use tensorcol::{DType, ErrorKind, TensorArray, TensorType, compute};

fn columns() -> Vec<TensorArray> {
    let mut columns = vec![TensorArray::scalar(1i64), TensorArray::scalar(true), TensorArray::scalar("a".to_string())];
    columns.push(TensorArray::scalar(vec![1u8, 2]));
    #[cfg(feature = "images")]
    {
        let pixel = TensorArray::from_values(1, &[1, 1], vec![7u8]).unwrap();
        columns.push(compute::encode_image(&pixel, compute::ImageFormat::Png, None).unwrap());
    }
    for (json, rank) in [("[0, 1]", 1), ("[[1, 0], [0, 1]]", 2), ("[[[1], [0]], [[0], [1]]]", 3)] {
        for dtype in [DType::UInt8, DType::Float32] {
            let fixed = TensorArray::from_json(json, Some(dtype)).unwrap();
            let dims = fixed.tensor_type().dims();
            let varying = |axis| Vec::from_iter((0..rank).map(|at| dims[at].filter(|_| at != axis)));
            let mut types = vec![fixed.tensor_type().clone(), TensorType::sparse(dtype, dims).unwrap()];
            for axis in 0..rank {
                let inner = Vec::from_iter(dims[axis + 1..].iter().flatten().copied());
                types.push(TensorType::ragged(dtype, axis, &inner).unwrap());
                types.extend(
                    [TensorType::dense(dtype, &varying(axis)), TensorType::sparse(dtype, &varying(axis))]
                        .map(Result::unwrap),
                );
            }
            for ty in types {
                // The floats have names for their axes and wide offsets, wherever their layout allows.
                let named = ty.clone().with_dim_names(["x", "y", "z"].into_iter().take(rank)).unwrap_or(ty.clone());
                let ty = if dtype.is_float() { named.with_large_offsets(true) } else { ty };
                columns.push(compute::convert(&fixed, &ty).unwrap());
            }
        }
        columns.push(compute::cast(&TensorArray::from_json(json, None).unwrap(), DType::String).unwrap());
    }
    columns.iter().map(|row| compute::take_rows(row, &[0, 0]).unwrap()).collect()
}

/// JSON for a constant, where text stays text.
fn constants(param: &Param) -> &'static [&'static str] {
    match (param.kind, param.name) {
        (ParamKind::Integer | ParamKind::Number, _) => &["0", "1", "2"],
        (ParamKind::Axis | ParamKind::Axes, _) if !param.arity.repeats() => &["0", "1", "2", "-1"],
        (ParamKind::Axes, _) => &["0", "1", "2", "-1", "[0, 1]", "[1, 0]", "[0, 2]", "[1, 2]", "[2, 0, 1]"],
        (ParamKind::Integers, _) => &["-1", "1", "2", "[1, 1]", "[2, 2]", "[-1, 2]", "[2, -1, 1]", "[]"],
        (ParamKind::Flag, _) => &["true"],
        (ParamKind::DType, _) => &[r#""int16""#, r#""string""#],
        (ParamKind::Options(_), _) => {
            &[r#""""#, r#""keepdims""#, r#""ord=1""#, r#""keepdims, ord=inf""#, r#""by=length""#, r#""skipnan""#]
        }
        (_, "index") => {
            &[r#""0""#, r#""::-1""#, r#""None, :1""#, r#"":, 0""#, r#""0, None""#, r#""..., None, :""#, r#""0, 0""#]
        }
        (_, "names") => &[r#"["a", "0", "1"]"#],
        (_, "q") => &["0.5", "[0, 1]"],
        (_, "subscripts") => &[r#""...i,...i""#, r#""ij,jk->ki""#, r#""ii""#, r#""...j->j...""#, r#""i,j""#],
        (_, "widths") => &["1"],
        (_, "mode") => &[r#""constant""#, r#""edge""#, r#""RGB""#, r#""L""#],
        (_, "method") => &[r#""bilinear""#, r#""nearest""#],
        (_, "format") => &[r#""png""#],
        _ => &[r#""left""#],
    }
}

#[test]
fn every_result_has_the_type_that_its_call_was_bound_with() {
    let (columns, mut random) = (columns(), rand_mt::Mt::new(1));
    let mut below = |count: usize| random.next_u32() as usize % count;
    let needs_codecs = |name: &str| name.contains("image") || name.contains("resize");
    let can_run = |name: &str| !name.ends_with("tokenize") && (cfg!(feature = "images") || !needs_codecs(name));
    for spec in functions::all().filter(|spec| !spec.gives_a_table() && can_run(spec.name())) {
        let mut answered = 0;
        for _ in 0..1500 {
            let (mut operands, mut shown) = (Vec::new(), Vec::new());
            for param in spec.params() {
                if !param.arity.is_required() && below(4) == 0 {
                    break;
                }
                if param.kind.is_constant() {
                    let json = constants(param)[below(constants(param).len())];
                    let value = TensorArray::from_json(json, None).ok().filter(|value| value.tensor_type().rank() == 0);
                    let value = value.unwrap_or_else(|| TensorArray::scalar(json.to_string()));
                    operands.push(Operand::literal(value.to_arrow().unwrap()).unwrap());
                    shown.push(json.to_string());
                    continue;
                }
                for _ in 0..if param.arity.repeats() { 1 + below(2) } else { 1 } {
                    let choices = if param.kind == ParamKind::Filler || below(4) == 0 { 3 } else { columns.len() };
                    let column = &columns[below(choices)];
                    operands.push(Operand::column(column.to_field("").into(), column.to_arrow().unwrap()));
                    shown.push(format!("{:?}", column.tensor_type()));
                }
            }
            let call = std::panic::AssertUnwindSafe(|| functions::call(spec.name(), operands));
            match std::panic::catch_unwind(call).unwrap_or_else(|_| panic!("{}{shown:#?}", spec.name())) {
                Ok(_) => answered += 1,
                Err(error) => {
                    let is_mismatch = error.to_string().contains("was bound as") || error.kind() == ErrorKind::Format;
                    assert!(!is_mismatch, "{error}: {shown:#?}");
                }
            }
        }
        assert!(answered > 0, "{} was never answered", spec.name());
    }
}

//! What SQL gets from the function table, and from a user's own spec.

use datafusion_proto::bytes::{
    physical_plan_from_bytes_with_extension_codec, physical_plan_to_bytes_with_extension_codec,
};
use tensorcol::functions::{self, Bound, FunctionSpec, Param};
use tensorcol::ndarray::{ArrayD, ArrayViewD, Axis};
use tensorcol::{Error, ErrorKind, TensorArray, sql};

use super::{Session, cells};

#[test]
fn every_example_gives_its_stated_result() {
    let session = Session::new(1);
    let has_tokenizer = std::env::var_os("TENSORCOL_TEST_TOKENIZER").is_some() && cfg!(feature = "tokenizers");
    for spec in functions::all().filter(|spec| has_tokenizer || !spec.name().ends_with("tokenize")) {
        assert!(spec.example().contains(&format!("{}(", spec.name())), "{}", spec.name());
        assert_eq!(session.column(&spec.example()), [spec.example_result()], "{}", spec.example());
    }
}

#[test]
fn help_finds_a_function_with_or_without_its_prefix() {
    assert!(functions::help(Some(" FLIP ")).unwrap().starts_with("tensor_flip(t [, axis...])"));
    assert_eq!(functions::help(Some("flip")), functions::help(Some("tensor_flip")));
    assert_eq!(functions::help(Some("flop")), None);
    let overview = functions::help(None).unwrap();
    assert!(functions::all().all(|spec| overview.contains(&spec.signature())));
}

/// Whatever the arguments, a call is answered or refused, and never with an internal error or a panic.
#[test]
fn odd_arguments_are_refused_cleanly() {
    let session = Session::new(1);
    session.query("CREATE TABLE odd AS SELECT 1 AS i, 'a' AS s, [1.5, NULL] AS l, tensor_sparse([1], [2], 2, 2) AS p");
    let values = [
        "NULL",
        "-1",
        "0",
        "'x'",
        "[]",
        "[[1], [2, 3]]",
        "tensor('[[1, 2]]')",
        "DATE '2020-01-01'",
        "i",
        "s",
        "l",
        "p",
    ];
    let mut random = rand_mt::Mt::new(5);
    for spec in functions::all().filter(|spec| !spec.gives_a_table()) {
        for count in [0, 1, 1, 2, 2, 2, 3, 3, 4] {
            let arguments: Vec<_> = (0..count).map(|_| values[random.next_u32() as usize % values.len()]).collect();
            let query = format!("SELECT {}({}) FROM odd", spec.name(), arguments.join(", "));
            if spec.name().ends_with("tokenize") && arguments.get(1) == Some(&"'x'") {
                // That would be the name of a model to fetch.
                continue;
            }
            match session.try_query(&query) {
                Ok(batch) => assert_eq!(batch.num_rows(), 1, "{query}"),
                Err(error) => {
                    let message = tensorcol::sql::describe_error(&error);
                    assert!(message.starts_with(&format!("{}: ", spec.name())), "{query}: {message}");
                }
            }
        }
    }
}

#[test]
fn arguments_may_be_named() {
    let session = Session::new(1);
    for (call, right) in [
        ("tensor_clip(t => [-1, 5], high => 1, low => 0)", "[0, 1]"),
        ("tensor_pad_to([1, 2, 3], 2, CUT_SIDE => 'left')", "[2, 3]"),
        ("tensor_pad_to(['a'], 2, pad_side => 'left')", r#"["", "a"]"#),
        ("tensor_pad([1], 1, value => 7)", "[7, 1, 7]"),
        ("tensor_allclose([1.0], [1.5], atol => 1)", "true"),
        ("tensor_std([[1, 3], [2, 6]], axis => -1, keepdims => true, ddof => 0)", "[[1.0], [2.0]]"),
        ("tensor_norm([3, -4], ord => 'inf')", "4.0"),
        ("tensor_sum([[1, 2]], 0, 1, keepdims => true)", "[[3]]"),
        ("tensor_stack([1], [2], [3], axis => 1)", "[[1, 2, 3]]"),
        ("tensor_get([[1, 2]], index => [0, 1])", "2"),
        ("tensor_type(tensor_ragged('[[1, 2]]', ragged_rank => 0))", r#""ragged int32 [?, 2]""#),
        ("tensor_std_agg(t => x, ddof => 1) FROM (VALUES ([1]), ([2]), ([3])) AS v(x)", "[1.0]"),
        ("id FROM shuffled('data/digits.parquet', seed => 0, options => 'order=numpy') LIMIT 1", "1081"),
    ] {
        assert_eq!(session.column(&format!("SELECT {call}")), [right], "{call}");
    }
    for (call, reason) in [
        ("tensor_clip([1], low => 0)", "expected tensor_clip(t, low, high)"),
        ("tensor_clip([1], high => 0)", "low is missing"),
        ("tensor_clip([1], t => [2])", "t is given twice"),
        ("tensor_sum([1], axes => 0)", "expected t, axis, keepdims"),
        ("tensor_sum([1], axis => 'keepdims')", "axis must be integers"),
        ("tensor_std([1], 0, 'keepdims', ddof => 1)", "either as one text"),
        ("tensor_trim([1], by => 'length')", "padding is missing"),
        ("tensor_abs(x => [1])", "there is no parameter x"),
        ("tensor_add(a => [1], 2)", "cannot follow"),
        ("tensor_norm([1], ord => '1\", keepdims')", "double quote"),
        ("tensor_stack(1, 2, axis => x) FROM (SELECT 0 AS x)", "axis must be an integer"),
    ] {
        let refusal = session.refusal(&format!("SELECT {call}"));
        assert!(refusal.starts_with("tensor_") && refusal.contains(reason), "{refusal}");
    }
    let own = session.runtime.block_on(session.context.sql("SELECT tensor_clip(t => [5], high => 1, low => 0)"));
    assert_eq!(cells(&session.collect(own.unwrap()).unwrap(), 0), ["[1]"]);
}

#[test]
fn the_information_schema_describes_every_function() {
    let session = Session::new(1);
    let listed = session.column("SELECT syntax_example || ' ' || description FROM information_schema.routines");
    for spec in functions::all().filter(|spec| !spec.gives_a_table()) {
        let line = format!("{} {}", spec.signature(), spec.summary());
        assert!(!spec.summary().is_empty() && listed.contains(&serde_json::json!(line).to_string()), "{line}");
    }
}

const T: Param = Param::tensor("t", "The tensors.");

static SCALED: FunctionSpec =
    FunctionSpec::scalar("scaled", &[T, Param::number("by", "").or("2"), Param::number("plus", "").or("0")], |args| {
        let (by, plus) = (args.number("by")?, args.number("plus")?);
        Bound::each_element(args.tensor_type("t")?, move |x: f64| x * by + plus)
    });

static LAST_ITEM: FunctionSpec = FunctionSpec::scalar("last_item", &[T], |args| {
    let last = |row: ArrayViewD<i64>| -> tensorcol::Result<ArrayD<i64>> {
        let last =
            row.axis_iter(Axis(0)).next_back().ok_or_else(|| Error::new(ErrorKind::Value, "expected an item"))?;
        Ok(last.to_owned())
    };
    Bound::each_row(args.tensor_type("t")?, &args.tensor_type("t")?.dims()[1..], last)
});

static MISTAKEN: FunctionSpec = FunctionSpec::scalar("mistaken", &[T], |args| {
    Bound::by(args.tensor_type("t")?.clone(), |_| Ok(TensorArray::scalar(1i64)))
});

#[test]
fn a_function_of_ones_own_gets_layouts_nulls_the_guard_and_errors() {
    let session = Session::new(2);
    [&SCALED, &LAST_ITEM, &MISTAKEN].into_iter().for_each(|spec| sql::register(&session.context, spec).unwrap());
    session.query("CREATE TABLE v(id INT, l BIGINT[]) AS VALUES (0, [1, 2]), (1, NULL), (2, [])");
    assert_eq!(session.column("SELECT scaled(l, plus => 1) FROM v"), ["[3.0, 5.0]", "null", "[]"]);
    assert_eq!(session.column("SELECT tensor_to_dense(scaled(tensor_sparse([1], [4], 2)))"), ["[0.0, 8.0]"]);
    assert_eq!(session.column("SELECT last_item(l) FROM v WHERE id < 2"), ["2", "null"]);
    assert_eq!(
        session.column("SELECT scaled(coalesce(t, t))['::-1'] FROM (SELECT tensor([[1], [2]]) AS t)"),
        ["[[4.0], [2.0]]"]
    );
    for (query, reason) in [
        ("SELECT scaled(tensor_sparse([1], [4], 2), 1, 1)", "scaled: cannot serve sparse tensors"),
        ("SELECT scaled(l, id) FROM v", "scaled: by must be a number, written in the query"),
        ("SELECT scaled([[1, 2]]) UNION ALL SELECT scaled([[1], [2]])", "cannot be mixed"),
        ("SELECT last_item(l) FROM v", "last_item: row 2: expected an item"),
        ("SELECT mistaken(l) FROM v", "mistaken: the result was bound as ragged int64 [?], but is fixed int64 []"),
        ("SELECT mistaken(CAST(id AS BIGINT)) FROM v", "mistaken: expected a result of 3 rows"),
    ] {
        let refusal = session.refusal(query);
        assert!(refusal.contains(reason), "{refusal}");
    }

    let plan = session.plan("SELECT tensor_sum(scaled(image)) FROM 'data/digits.parquet' LIMIT 1").unwrap();
    let (plan, codec) = (session.runtime.block_on(plan.create_physical_plan()).unwrap(), sql::codec_with(&[&SCALED]));
    let bytes = physical_plan_to_bytes_with_extension_codec(plan, &*codec).unwrap();
    let decode = |codec| physical_plan_from_bytes_with_extension_codec(&bytes, &session.context.task_ctx(), codec);
    assert_eq!(cells(&session.execute(decode(&*codec).unwrap()).unwrap(), 0), ["588.0"]);
    let plain = sql::codec();
    assert!(decode(&*plain).unwrap_err().to_string().contains("calls scaled"));
}

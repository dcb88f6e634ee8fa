//! The examples of the function table, and the reference that is made from it.

use tensorcol::functions;

use super::Session;

#[test]
fn every_example_gives_its_stated_result() {
    let session = Session::new(1);
    let has_tokenizer = std::env::var_os("TENSORCOL_TEST_TOKENIZER").is_some() && cfg!(feature = "tokenizers");
    for spec in functions::all().filter(|spec| has_tokenizer || spec.name() != "tensor_tokenize") {
        assert!(spec.example().contains(&format!("{}(", spec.name())), "{}", spec.name());
        assert_eq!(session.column(&spec.example()), [spec.example_result()], "{}", spec.example());
    }
}

#[test]
fn the_reference_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/functions.md");
    if std::env::var("TENSORCOL_BLESS").is_ok_and(|value| value == "1") {
        std::fs::write(path, functions::reference()).unwrap();
    }
    let stored = std::fs::read_to_string(path).unwrap();
    assert!(stored == functions::reference(), "docs/functions.md is stale; run this test with TENSORCOL_BLESS=1");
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
    for spec in functions::all().filter(|spec| !spec.example().contains(&format!("FROM {}", spec.name()))) {
        for count in [0, 1, 1, 2, 2, 2, 3, 3, 4] {
            let arguments: Vec<_> = (0..count).map(|_| values[random.next_u32() as usize % values.len()]).collect();
            let query = format!("SELECT {}({}) FROM odd", spec.name(), arguments.join(", "));
            if spec.name() == "tensor_tokenize" && arguments.get(1) == Some(&"'x'") {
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

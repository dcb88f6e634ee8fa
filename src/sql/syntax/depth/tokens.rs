//! Bounds the depth of a statement before it is parsed, since a deep tree cannot even be dropped.

use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan};

use super::{MAX_COMBINED, MAX_EXPRESSION_DEPTH, too_deep, too_many};
use crate::Result;

/// Enough for the deepest expression that is allowed, with several tokens to each level.
const MAX_CHAINED_TOKENS: usize = 8 * MAX_EXPRESSION_DEPTH;

/// For brackets, for the levels of a type and for EXPLAIN.
const MAX_NESTING: usize = 100;

/// The text inside one pair of brackets, or between CASE and END. Each token may add a level to its tree.
#[derive(Default)]
struct Group {
    is_case: bool,
    /// The tokens since the last separator, and the depth of the deepest group among them.
    item: (usize, usize),
    deepest_item: usize,
    set_operators: usize,
    /// Subscripts or list suffixes in a row, open angle brackets of types, and EXPLAINs.
    suffixes: usize,
    angles: usize,
    explains: usize,
}

impl Group {
    fn depth(&self) -> usize {
        self.deepest_item.max(self.item.0 + self.item.1) + self.set_operators
    }

    fn end_item(&mut self) {
        self.deepest_item = self.deepest_item.max(self.item.0 + self.item.1);
        (self.item, self.explains) = ((0, 0), 0);
    }
}

fn keyword(token: &Token) -> Keyword {
    if let Token::Word(word) = token { word.keyword } else { Keyword::NoKeyword }
}

pub(super) fn check(tokens: &[TokenWithSpan]) -> Result<()> {
    let (mut group, mut outer, mut before) = (Group::default(), Vec::<Group>::new(), &Token::EOF);
    for token in tokens.iter().map(|each| &each.token).filter(|token| !matches!(token, Token::Whitespace(_))) {
        group.item.0 += 1;
        if *token == Token::LBracket {
            group.suffixes = if *before == Token::RBracket { group.suffixes + 1 } else { 0 };
        }
        match (token, keyword(token)) {
            (Token::LParen | Token::LBracket | Token::LBrace, _) | (_, Keyword::CASE) => {
                let inner = Group { is_case: keyword(token) == Keyword::CASE, ..Group::default() };
                outer.push(std::mem::replace(&mut group, inner));
            }
            (Token::RParen | Token::RBracket | Token::RBrace, _) => close(&mut group, &mut outer),
            (_, Keyword::END) if group.is_case => close(&mut group, &mut outer),
            (Token::SemiColon, _) if outer.is_empty() => group = Group::default(),
            (Token::Comma, _) | (_, Keyword::WHEN | Keyword::THEN | Keyword::SELECT) => group.end_item(),
            (_, Keyword::UNION | Keyword::EXCEPT | Keyword::INTERSECT | Keyword::MINUS) => group.set_operators += 1,
            (_, Keyword::EXPLAIN | Keyword::DESCRIBE | Keyword::DESC | Keyword::PREPARE) => group.explains += 1,
            (Token::Lt, _) if matches!(keyword(before), Keyword::ARRAY | Keyword::STRUCT | Keyword::MAP) => {
                group.angles += 1
            }
            (Token::Gt, _) => group.angles = group.angles.saturating_sub(1),
            (Token::ShiftRight, _) => group.angles = group.angles.saturating_sub(2),
            _ => {}
        }
        let nesting = outer.len().max(group.suffixes).max(group.angles).max(group.explains);
        ensure!(nesting <= MAX_NESTING, Limit, "a statement nests deeper than the limit of {MAX_NESTING} levels");
        if group.set_operators > 2 * MAX_COMBINED {
            return Err(too_many("queries"));
        }
        if group.depth() > MAX_CHAINED_TOKENS {
            return Err(too_deep());
        }
        before = token;
    }
    Ok(())
}

fn close(group: &mut Group, outer: &mut Vec<Group>) {
    if let Some(parent) = outer.pop() {
        let depth = std::mem::replace(group, parent).depth();
        group.item.1 = group.item.1.max(depth);
    }
}

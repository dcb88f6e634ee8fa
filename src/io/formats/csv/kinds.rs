//! The type of a column, from the ways in which all of its values can be read.

use std::borrow::Cow;

use arrow::array::types::Date32Type;
use arrow::compute::kernels::cast_utils::{Parser, string_to_datetime};
use arrow::datatypes::{DataType, TimeUnit};
use chrono::{Datelike, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime, Timelike, Utc};

use super::dialect::Settings;
use super::records::Cell;

// Readings, of which a column keeps those that all of its values allow.
const BOOLEAN: u32 = 1;
const SIGNED: u32 = 1 << 1;
const UNSIGNED: u32 = 1 << 2;
/// A number in which `.` is the decimal sign, and any `,` groups thousands.
const POINT: u32 = 1 << 3;
/// The other way round.
const COMMA: u32 = 1 << 4;
/// That of the first of [`DATE_FORMATS`], which the others follow.
const DATE: u32 = 1 << 5;
const DATES: u32 = !(DATE - 1);

// Signs, of which a column keeps those that any of its values shows.
const VALUE: u16 = 1;
const UNQUOTED: u16 = 1 << 1;
/// Arrow's reader would not take it as it stands.
const IRREGULAR: u16 = 1 << 2;
const HAS_POINT: u16 = 1 << 3;
const HAS_COMMA: u16 = 1 << 4;
/// An integer that a float would round.
const LONG: u16 = 1 << 5;
const TIME: u16 = 1 << 6;
const NANOSECONDS: u16 = 1 << 7;
const ZONED: u16 = 1 << 8;
const UNZONED: u16 = 1 << 9;

const DATE_FORMATS: [&str; 12] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d-%m-%Y",
    "%m-%d-%Y",
    "%d-%B-%Y",
    "%d %B %Y",
    "%B %d, %Y",
    "%B %d %Y",
];
const TIME_FORMATS: [&str; 4] = ["%I:%M:%S %p", "%I:%M %p", "%H:%M:%S%.f", "%H:%M"];

/// What R, spreadsheets and databases write for a missing number or date. Among text they are text.
const NULL_WORDS: [&str; 6] = ["NA", "N/A", "#N/A", "NULL", "None", "\\N"];

pub(super) fn is_missing(trimmed: &str) -> bool {
    trimmed.is_empty() || NULL_WORDS.iter().any(|word| word.eq_ignore_ascii_case(trimmed))
}

/// Whether a cell with this in it makes its column text.
pub(super) fn is_text(text: &[u8]) -> bool {
    let mut evidence = Evidence::default();
    evidence.add(Cell { text, is_quoted: false }, None);
    evidence.readings == 0
}

/// Whether a cell with this in it could be taken for something other than text.
pub(super) fn is_mistakable(text: &str) -> bool {
    text.len() < 64 && !is_text(text.as_bytes())
}

#[derive(Clone, Debug)]
pub(super) struct Evidence {
    readings: u32,
    signs: u16,
    /// For a message.
    example: String,
}

impl Default for Evidence {
    fn default() -> Self {
        Self { readings: u32::MAX, signs: 0, example: String::new() }
    }
}

impl Evidence {
    #[inline]
    pub(super) fn add(&mut self, Cell { text, is_quoted }: Cell, date_format: Option<&str>) {
        if text.is_empty() {
            return;
        }
        let unquoted = if is_quoted { 0 } else { UNQUOTED };
        if self.readings == 0 {
            self.signs |= unquoted;
        } else if let Some((readings, signs)) = plain_number(text).filter(|_| date_format.is_none()) {
            self.readings &= readings;
            self.signs |= signs | VALUE | unquoted;
            if signs != 0 && self.example.is_empty() {
                self.example = String::from_utf8_lossy(text).into();
            }
        } else {
            self.add_unusual(str::from_utf8(text).unwrap_or("?"), unquoted, date_format);
        }
    }

    fn add_unusual(&mut self, whole: &str, unquoted: u16, date_format: Option<&str>) {
        let text = whole.trim();
        self.signs |= if text.len() < whole.len() { IRREGULAR } else { 0 };
        let dates = || {
            let (readings, signs) = dates(text, self.readings, date_format);
            (readings != 0).then_some((readings, signs))
        };
        let typeset = || number(&without_typesetting(text)).map(|(readings, signs)| (readings, signs | IRREGULAR));
        let (readings, signs) = match dates().or_else(|| number(text)).or_else(typeset) {
            Some(found) => found,
            None if ["true", "false"].iter().any(|word| word.eq_ignore_ascii_case(text)) => (BOOLEAN, 0),
            None if is_missing(text) => return self.signs |= IRREGULAR,
            None => (0, 0),
        };
        if self.example.is_empty() && readings != 0 {
            self.example = text.into();
        }
        self.readings &= readings;
        self.signs |= signs | VALUE | unquoted;
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.readings &= other.readings;
        self.signs |= other.signs;
        if self.example.is_empty() {
            self.example.clone_from(&other.example);
        }
    }

    pub(super) fn is_typed(&self) -> bool {
        self.readings != 0 && self.has_value()
    }

    pub(super) fn has_value(&self) -> bool {
        self.signs & VALUE != 0
    }

    pub(super) fn has_unquoted(&self) -> bool {
        self.signs & UNQUOTED != 0
    }

    /// For a file that quotes only what it means as text, or what has a comma.
    pub(super) fn heed_quotes(&mut self, is_decimal_given: bool) {
        if self.signs & (VALUE | UNQUOTED) == VALUE && !(is_decimal_given && self.signs & HAS_COMMA != 0) {
            self.readings = 0;
        }
    }

    fn is_only(&self, reading: u32, sign: u16) -> bool {
        self.readings & (POINT | COMMA) == reading && self.signs & sign != 0
    }

    pub(super) fn kind(&self, context: &Context) -> Kind {
        let (has, is_plain) = (|sign| self.signs & sign != 0, self.signs & IRREGULAR == 0);
        let doubt = |what: &str, advice: &str| {
            Kind::Doubtful(format!("{:?} could be {what}; give the option {advice}", self.example))
        };
        let readings = self.readings & context.readings;
        let either_sign = || doubt("a number with a decimal comma, or not", "decimal=\",\" or decimal=\".\"");
        if readings & BOOLEAN != 0 {
            Kind::Boolean { is_plain }
        } else if readings & DATES != 0 && !(has(ZONED) && has(UNZONED)) {
            let format = match &context.date_format {
                Some(given) => given,
                None if (readings & DATES).count_ones() > 1 => {
                    return doubt("a date with its day or its month first", "date_format, as in date_format=%d/%m/%Y");
                }
                None => DATE_FORMATS[((readings & DATES).trailing_zeros() - DATE.trailing_zeros()) as usize],
            };
            let unit = has(TIME).then(|| if has(NANOSECONDS) { TimeUnit::Nanosecond } else { TimeUnit::Microsecond });
            Kind::Moment { format: format.into(), unit, is_zoned: has(ZONED), is_plain }
        } else if readings & (SIGNED | UNSIGNED) != 0 {
            Kind::Integer { is_signed: readings & SIGNED != 0, is_plain }
        } else if readings & (POINT | COMMA) == 0 || has(LONG) && !has(HAS_POINT | HAS_COMMA) {
            Kind::Text
        } else if readings & COMMA != 0 && context.decimal == Some(b',') && has(HAS_POINT | HAS_COMMA) {
            Kind::Float { has_decimal_comma: true, is_plain: false }
        } else if readings & COMMA != 0 && has(HAS_POINT) && context.has_semicolons && context.decimal.is_none() {
            either_sign()
        } else if readings & POINT == 0 && !has(HAS_COMMA) {
            // Such as `192.168.100.200`.
            Kind::Text
        } else if readings & COMMA == 0 || !has(HAS_COMMA) || readings & POINT != 0 && context.decimal == Some(b'.') {
            Kind::Float { has_decimal_comma: false, is_plain }
        } else if has(HAS_POINT) {
            Kind::Float { has_decimal_comma: true, is_plain: false }
        } else {
            either_sign()
        }
    }
}

/// What the options and the other columns say of a column that could be read in two ways.
pub(super) struct Context {
    readings: u32,
    has_semicolons: bool,
    decimal: Option<u8>,
    date_format: Option<String>,
}

impl Context {
    pub(super) fn new<'a>(
        columns: impl Iterator<Item = &'a Evidence> + Clone,
        has_semicolons: bool,
        settings: &Settings,
    ) -> Self {
        let shows = |reading, sign| columns.clone().any(|column| column.is_only(reading, sign));
        let (has_points, has_commas) = (
            shows(POINT, HAS_POINT),
            columns.clone().any(|column| column.readings & COMMA != 0 && column.signs & HAS_COMMA != 0),
        );
        // Where the comma is the decimal sign, spreadsheets put semicolons between cells.
        let found = if has_semicolons && has_commas && !has_points { Some(b',') } else { has_points.then_some(b'.') };
        let readings = match settings.decimal {
            Some(b',') => !POINT,
            Some(_) => !COMMA,
            None => u32::MAX,
        };
        Self {
            readings,
            has_semicolons,
            decimal: settings.decimal.or(found),
            date_format: settings.date_format.clone(),
        }
    }
}

/// `is_plain` says whether Arrow's reader takes every value as it stands.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Kind {
    Text,
    Boolean {
        is_plain: bool,
    },
    Integer {
        is_signed: bool,
        is_plain: bool,
    },
    Float {
        has_decimal_comma: bool,
        is_plain: bool,
    },
    /// A date, or with a unit a timestamp.
    Moment {
        format: String,
        unit: Option<TimeUnit>,
        is_zoned: bool,
        is_plain: bool,
    },
    /// Why it cannot be read until an option settles it.
    Doubtful(String),
}

impl Kind {
    pub(super) fn data_type(&self) -> DataType {
        match self {
            Self::Text | Self::Doubtful(_) => DataType::Utf8,
            Self::Boolean { .. } => DataType::Boolean,
            Self::Integer { is_signed: true, .. } => DataType::Int64,
            Self::Integer { .. } => DataType::UInt64,
            Self::Float { .. } => DataType::Float64,
            Self::Moment { unit: None, .. } => DataType::Date32,
            Self::Moment { unit: Some(unit), is_zoned, .. } => {
                DataType::Timestamp(*unit, is_zoned.then(|| "+00:00".into()))
            }
        }
    }

    pub(super) fn is_plain(&self) -> bool {
        match *self {
            Self::Text | Self::Doubtful(_) => true,
            Self::Boolean { is_plain }
            | Self::Integer { is_plain, .. }
            | Self::Float { is_plain, .. }
            | Self::Moment { is_plain, .. } => is_plain,
        }
    }
}

#[inline]
fn count_digits(text: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 255;
    let mut count = 0;
    while let Some(chunk) = text[count..].first_chunk() {
        let offsets = u64::from_le_bytes(*chunk) ^ (ONES * u64::from(b'0'));
        let others = (offsets.wrapping_add(ONES * 0x76) | offsets) & (ONES << 7);
        if others != 0 {
            return count + others.trailing_zeros() as usize / 8;
        }
        count += chunk.len();
    }
    count + text[count..].iter().take_while(|byte| byte.is_ascii_digit()).count()
}

/// The usual numbers, such as `-12` and `0.25`, which [`number`] would judge alike.
#[inline]
fn plain_number(text: &[u8]) -> Option<(u32, u16)> {
    let is_negative = text[0] == b'-';
    let text = &text[usize::from(is_negative)..];
    let digits = count_digits(text);
    if !(1..=15).contains(&digits) || digits > 1 && text[0] == b'0' {
        return None;
    }
    match &text[digits..] {
        [] => Some((SIGNED | POINT | COMMA | if is_negative { 0 } else { UNSIGNED }, 0)),
        [b'.', fraction @ ..] if !fraction.is_empty() && count_digits(fraction) == fraction.len() => {
            let could_be_grouped = fraction.len() == 3 && digits <= 3 && text[0] != b'0';
            Some((POINT | if could_be_grouped { COMMA } else { 0 }, HAS_POINT))
        }
        _ => None,
    }
}

/// A number with `-` for a true minus sign, and without spaces between its thousands. Other text stays as it is.
///
/// Ordinary spaces count only before a fraction, since `123 456` may as well be a code.
pub(super) fn without_typesetting(text: &str) -> Cow<'_, str> {
    if text.is_ascii() && !text.contains(' ') {
        return text.into();
    }
    let (sign, unsigned) = text.strip_prefix(['-', '\u{2212}']).map_or(("", text), |rest| ("-", rest));
    let (whole, fraction) = unsigned.split_at(unsigned.find(['.', ',']).unwrap_or(unsigned.len()));
    let is_space =
        |letter| matches!(letter, '\u{a0}' | '\u{2009}' | '\u{202f}') || letter == ' ' && !fraction.is_empty();
    let groups: Vec<_> = whole.split(is_space).collect();
    let is_grouped = groups.len() == 1 || groups[0].len() <= 3 && groups[1..].iter().all(|group| group.len() == 3);
    if is_grouped { format!("{sign}{}{fraction}", groups.concat()).into() } else { text.into() }
}

/// `007` and `+4930123456` are text, since a number would not give them back.
fn number(text: &str) -> Option<(u32, u16)> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let has_plus = text.starts_with('+');
    if ["nan", "inf", "infinity"].iter().any(|word| word.eq_ignore_ascii_case(unsigned)) {
        return Some((POINT | COMMA, IRREGULAR));
    }
    let is_digits = |text: &str| count_digits(text.as_bytes()) == text.len();
    let (mantissa, exponent) =
        unsigned.split_once(['e', 'E']).map_or((unsigned, None), |found| (found.0, Some(found.1)));
    let exponent = exponent.map(|exponent| exponent.strip_prefix(['-', '+']).unwrap_or(exponent));
    exponent.is_none_or(|exponent| (1..=3).contains(&exponent.len()) && is_digits(exponent)).then_some(())?;
    let is_spelt_with = |decimal: char, grouping: char| {
        let (whole, fraction) = mantissa.split_once(decimal).unwrap_or((mantissa, ""));
        let mut groups = whole.split(grouping);
        let first = groups.next().unwrap_or_default();
        let is_grouped = first.len() < whole.len();
        is_digits(first)
            && is_digits(fraction)
            && groups.all(|group| group.len() == 3 && is_digits(group))
            && (!is_grouped || (1..=3).contains(&first.len()))
            && (!first.starts_with('0') || whole == "0")
            && whole.len() + fraction.len() > 0
    };
    let readings = if is_spelt_with('.', ',') { POINT } else { 0 } | if is_spelt_with(',', '.') { COMMA } else { 0 };
    let (has_point, has_comma) = (mantissa.contains('.'), mantissa.contains(','));
    let is_integer = !has_point && !has_comma && exponent.is_none();
    if readings == 0 || is_integer && has_plus && unsigned.len() >= 7 {
        return None;
    }
    let is_irregular =
        has_plus || has_comma || readings == COMMA || mantissa.starts_with('.') || mantissa.ends_with('.');
    let signs =
        [(HAS_POINT, has_point || exponent.is_some() && !has_comma), (HAS_COMMA, has_comma), (IRREGULAR, is_irregular)];
    let signs = signs.iter().filter(|sign| sign.1).fold(0, |signs, sign| signs | sign.0);
    if !is_integer {
        return Some((readings, signs));
    }
    let widths =
        if text.parse::<i64>().is_ok() { SIGNED } else { 0 } | if text.parse::<u64>().is_ok() { UNSIGNED } else { 0 };
    Some((readings | widths, signs | if unsigned.len() > 15 { LONG } else { 0 }))
}

/// Which of the date formats among `readings` fit.
fn dates(text: &str, readings: u32, given: Option<&str>) -> (u32, u16) {
    if readings & DATES == 0 {
        return (0, 0);
    }
    if let Some(signs) = iso_signs(text).filter(|_| given.is_none()) {
        return (DATE, signs);
    }
    let formats = given.as_ref().map_or(&DATE_FORMATS[..], std::slice::from_ref);
    let possible =
        formats.iter().enumerate().map(|(nth, format)| (DATE << nth, format)).filter(|found| found.0 & readings != 0);
    // A year has four digits, or `1.2.3` would be a date.
    let has_year = given.is_some() || text.as_bytes().windows(4).any(|digits| count_digits(digits) == 4);
    possible.filter(|_| has_year).fold((0, 0), |(readings, signs), (reading, format)| match moment(text, format) {
        Some(found) if given.is_some() || (1000..=9999).contains(&found.local.year()) => {
            (readings | reading, signs | found.signs() | IRREGULAR)
        }
        _ => (readings, signs),
    })
}

/// Those of a date or a timestamp that Arrow's reader takes.
fn iso_signs(text: &str) -> Option<u16> {
    let [_, _, _, _, b'-', _, _, b'-', _, _, time @ ..] = text.as_bytes() else { return None };
    let [b'T' | b' ', _, _, b':', _, _, b':', b'0'..=b'5', _, rest @ ..] = time else {
        return Date32Type::parse(text).filter(|_| time.is_empty()).map(|_| UNZONED);
    };
    let fraction = rest.strip_prefix(b".").map_or(0, |digits| 1 + count_digits(digits));
    let zone = match rest[fraction..] {
        [] => UNZONED,
        [b'Z'] | [b'+' | b'-', ..] => ZONED,
        _ => return None,
    };
    string_to_datetime(&Utc, text)
        .ok()
        .map(|found| TIME | zone | if found.nanosecond() % 1000 > 0 { NANOSECONDS } else { 0 })
}

pub(super) struct Moment {
    pub local: NaiveDateTime,
    has_time: bool,
    pub offset: Option<FixedOffset>,
}

impl Moment {
    fn signs(&self) -> u16 {
        let precision = if !self.local.nanosecond().is_multiple_of(1000) { NANOSECONDS } else { 0 };
        precision | if self.has_time { TIME } else { 0 } | if self.offset.is_some() { ZONED } else { UNZONED }
    }
}

/// A date in `format`, which a time and an offset may follow unless the format has a time itself.
pub(super) fn moment(text: &str, format: &str) -> Option<Moment> {
    if let Ok(found) = chrono::DateTime::parse_from_str(text, format) {
        return Some(Moment { local: found.naive_local(), has_time: true, offset: Some(*found.offset()) });
    }
    if let Ok(local) = NaiveDateTime::parse_from_str(text, format) {
        return Some(Moment { local, has_time: true, offset: None });
    }
    let (date, rest) = NaiveDate::parse_and_remainder(text, format).ok()?;
    if rest.is_empty() {
        return Some(Moment { local: date.into(), has_time: false, offset: None });
    }
    let rest = rest.strip_prefix(['T', ' '])?;
    let (time, zone) = TIME_FORMATS.iter().find_map(|format| NaiveTime::parse_and_remainder(rest, format).ok())?;
    let offset = match zone.trim_start() {
        "" => None,
        "Z" | "UTC" => FixedOffset::east_opt(0),
        hours if hours.len() == 3 => Some(format!("{hours}:00").parse().ok()?),
        other => Some(other.parse().ok().filter(|_| other.len() <= 6)?),
    };
    Some(Moment { local: date.and_time(time), has_time: true, offset })
}

//! Arrow IPC files and streams.
//!
//! Messages are framed here and decoded by arrow-ipc, whose own readers allocate whatever a length field claims,
//! cannot start at a row, and refuse metadata that is not UTF-8.

use std::collections::HashMap;
use std::io::BufWriter;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, MutableArrayData, RecordBatch, RecordBatchWriter, make_array};
use arrow::buffer::Buffer;
use arrow::datatypes::{DataType, Schema, SchemaRef};
use arrow::ipc::reader::{read_dictionary, read_footer_length, read_record_batch};
use arrow::ipc::writer::{FileWriter, IpcWriteOptions, StreamWriter};
use arrow::ipc::{self, CompressionType};

use crate::Result;
use crate::io::batches::conform::{batch_of, replace_dictionaries};
use crate::io::batches::retype::{retype, strict_cast};
use crate::io::batches::source::{BATCH_BYTES, BATCH_ROWS, Batches, Sink, Source};
use crate::io::batches::weight::rows_within;
use crate::io::producers::{decode_arrow_schema, decode_footer};
use crate::io::storage::input_file::{InputFile, OpenFile};
use crate::io::storage::output_file::OutputFile;
use crate::limits::{MAX_EXPANSION_BYTES, MAX_HEADER_BYTES};
use crate::options::Options;

const MAGIC: &[u8] = b"ARROW1";

/// Zstandard's best ratio: a block of 128 KiB in four bytes. LZ4's is lower.
const MAX_COMPRESSION_RATIO: u64 = 1 << 15;

const USUAL_HEADER_BYTES: u64 = 4096;

/// A file that hands out only bytes that it has.
struct Input {
    file: OpenFile,
    len: u64,
}

impl Input {
    fn open(input_file: &InputFile) -> Result<Self> {
        let file = input_file.open()?;
        Ok(Self { len: file.len(), file })
    }

    fn span(&self, start: u64, count: i64) -> Result<Range<u64>> {
        let end = u64::try_from(count).ok().and_then(|count| start.checked_add(count)).filter(|&end| end <= self.len);
        end.map(|end| start..end).ok_or_else(|| {
            error!(Format, "the file is cut short or damaged: it has {} bytes, and claims {count} at {start}", self.len)
        })
    }

    fn read(&mut self, span: &Range<u64>) -> Result<Vec<u8>> {
        let (bytes, count) = (self.file.read_span(span)?, span.end - span.start);
        ensure!(bytes.len() as u64 == count, Format, "the file was cut short while it was being read");
        Ok(bytes)
    }

    fn read_header(&mut self, span: &Range<u64>) -> Result<Vec<u8>> {
        let count = span.end - span.start;
        ensure!(
            count <= MAX_HEADER_BYTES as u64,
            Limit,
            "a header has {count} bytes, and the limit is {MAX_HEADER_BYTES}"
        );
        self.read(span)
    }

    /// Where the header of the message at `start` lies. It is empty in the mark that ends a stream.
    fn header_at(&mut self, mut start: u64) -> Result<Range<u64>> {
        let mut word = || {
            let bytes = self.read(&self.span(start, 4)?)?;
            start += 4;
            Ok::<_, crate::Error>(i32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]))
        };
        // Before Arrow 0.15 no marker of all ones came before the length.
        let count = match word()? {
            -1 => word()?,
            count => count,
        };
        self.span(start, count.into())
    }
}

/// A dictionary or a record batch.
#[derive(Debug)]
struct Message {
    header: Range<u64>,
    body: Range<u64>,
    /// Absent for a dictionary.
    rows: Option<Range<usize>>,
}

fn parse(header: &[u8]) -> Result<ipc::Message<'_>> {
    ipc::root_as_message(header).map_err(|_| error!(Format, "the header of an Arrow message is damaged"))
}

#[derive(Clone, Debug)]
struct IpcFile {
    input_file: InputFile,
    schema: SchemaRef,
    messages: Arc<[Message]>,
    rows: usize,
}

/// The messages of a file, as they are found.
#[derive(Default)]
struct Contents {
    messages: Vec<Message>,
    rows: usize,
}

impl Contents {
    /// Returns where the message ends.
    fn add(&mut self, input: &mut Input, header: Range<u64>) -> Result<u64> {
        let bytes = input.read_header(&header)?;
        let message = parse(&bytes)?;
        let (body, first) = (input.span(header.end, message.bodyLength())?, self.rows);
        let batch = message.header_as_record_batch();
        if let Some(count) = batch.map(|batch| batch.length()) {
            let total = usize::try_from(count).ok().and_then(|count| first.checked_add(count));
            self.rows = total.ok_or_else(|| error!(Format, "a record batch claims {count} rows"))?;
        }
        let end = body.end;
        self.messages.push(Message { header, body, rows: batch.map(|_| first..self.rows) });
        Ok(end)
    }

    fn of_file(&mut self, input: &mut Input) -> Result<Schema> {
        let mut tail = [0; 10];
        let tail_span = input.span(input.len.saturating_sub(10), 10)?;
        tail.copy_from_slice(&input.read(&tail_span)?);
        let count = read_footer_length(tail).map_err(|_| error!(Format, "the file is cut short: it has no footer"))?;
        let footer = input.span(tail_span.start.saturating_sub(count as u64), count as i64)?;
        let (schema, starts) = decode_footer(input.read_header(&footer)?)?;
        input.file.expect(starts.iter().map(|&start| start..start.saturating_add(USUAL_HEADER_BYTES)));
        for start in starts {
            let header = input.header_at(start)?;
            self.add(input, header)?;
        }
        Ok(schema)
    }

    fn of_stream(&mut self, input: &mut Input, may_be_unfinished: bool) -> Result<Schema> {
        let header =
            input.header_at(0).map_err(|_| error!(Format, "this is no Arrow file or stream, or it is cut short"))?;
        let (schema, mut next) = (decode_arrow_schema(&input.read_header(&header)?)?, header.end);
        while next < input.len {
            let header = input.header_at(next)?;
            if header.is_empty() {
                ensure!(
                    header.end == input.len,
                    Format,
                    "the stream ends at byte {}, but the file goes on",
                    header.end
                );
                return Ok(schema);
            }
            next = self.add(input, header)?;
        }
        ensure!(
            may_be_unfinished,
            Format,
            "the stream has no end mark, so it may be cut short; the option allow_unfinished reads what is there"
        );
        Ok(schema)
    }
}

/// Opens a file or a stream, whichever it is.
pub(crate) fn open(input_file: &InputFile, options: &mut Options) -> Result<Arc<dyn Source>> {
    let may_be_unfinished = options.flag("allow_unfinished")?;
    let input_file = if may_be_unfinished { input_file.growing() } else { input_file.clone() };
    let (mut input, mut contents) = (Input::open(&input_file)?, Contents::default());
    let schema = match input.read(&(0..input.len.min(MAGIC.len() as u64)))?.as_slice() {
        MAGIC => contents.of_file(&mut input)?,
        _ => contents.of_stream(&mut input, may_be_unfinished)?,
    };
    Ok(Arc::new(IpcFile {
        input_file,
        schema: Arc::new(schema),
        messages: contents.messages.into(),
        rows: contents.rows,
    }))
}

impl Source for IpcFile {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn rows(&self) -> Option<usize> {
        Some(self.rows)
    }

    fn row_bytes(&self, columns: &[usize]) -> usize {
        let bytes = self.messages.iter().map(|message| message.body.end - message.body.start).sum::<u64>();
        let share = |&column: &usize| fixed_bytes(self.schema.field(column).data_type());
        let known: Option<Vec<_>> = columns.iter().map(share).collect();
        known.map_or(bytes as usize / self.rows.max(1), |shares| shares.into_iter().fold(0, usize::saturating_add))
    }

    fn split(&self, columns: &[usize], bytes: usize) -> Result<Option<Vec<Range<usize>>>> {
        let wanted = (bytes / self.row_bytes(columns).max(1)).max(1);
        let mut parts: Vec<Range<usize>> = Vec::new();
        for rows in self.messages.iter().filter_map(|message| message.rows.clone()).filter(|rows| !rows.is_empty()) {
            match parts.last_mut() {
                Some(part) if part.len() < wanted => part.end = rows.end,
                _ => parts.push(rows),
            }
        }
        Ok(Some(parts))
    }

    fn read(&self, columns: &[usize], rows: Option<Range<usize>>) -> Result<Batches> {
        let (input, wanted) = (Input::open(&self.input_file)?, rows.unwrap_or(0..self.rows));
        let reached = self.messages.iter().filter(|message| {
            message.rows.as_ref().is_none_or(|rows| rows.start < wanted.end && rows.end > wanted.start)
        });
        input.file.expect(reached.map(|message| message.header.start..message.body.end));
        let mut reader = Reader {
            input,
            file: self.clone(),
            columns: columns.to_vec(),
            wanted,
            dictionaries: HashMap::new(),
            next_message: 0,
            pending: None,
        };
        Ok(Box::new(std::iter::from_fn(move || reader.next_batch().transpose())))
    }
}

/// The size of a row, if the type alone tells it.
fn fixed_bytes(data_type: &DataType) -> Option<usize> {
    match data_type {
        DataType::FixedSizeList(item, size) => fixed_bytes(item.data_type())?.checked_mul(*size as usize),
        other => other.primitive_width(),
    }
}

struct Reader {
    input: Input,
    file: IpcFile,
    columns: Vec<usize>,
    wanted: Range<usize>,
    dictionaries: HashMap<i64, ArrayRef>,
    next_message: usize,
    /// A stored batch, and its rows that are still to be handed out.
    pending: Option<(RecordBatch, Range<usize>)>,
}

impl Reader {
    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        let messages = self.file.messages.clone();
        loop {
            if let Some((batch, rows)) = self.pending.as_mut().filter(|pending| !pending.1.is_empty()) {
                // Twice the aim, so that a batch written at the aim is not cut in two.
                let count = rows_within(batch, rows.start, 2 * BATCH_BYTES).clamp(1, rows.len().min(BATCH_ROWS));
                rows.start += count;
                return copy_rows(batch, rows.start - count..rows.start).map(Some);
            }
            self.pending = None;
            let Some(message) = messages.get(self.next_message) else { return Ok(None) };
            self.next_message += 1;
            match &message.rows {
                Some(rows) if rows.start >= self.wanted.end => return Ok(None),
                Some(rows) if rows.end <= self.wanted.start => {}
                _ => self.decode(message)?,
            }
        }
    }

    fn decode(&mut self, message: &Message) -> Result<()> {
        let header = self.input.read_header(&message.header)?;
        let (header, body) = (parse(&header)?, Buffer::from_vec(self.input.read(&message.body)?));
        let (schema, version) = (&self.file.schema, header.version());
        if let (Some(batch), Some(rows)) = (header.header_as_record_batch(), &message.rows) {
            check_claims(&batch, &body)?;
            let batch =
                read_record_batch(&body, batch, schema.clone(), &self.dictionaries, Some(&self.columns), &version)?;
            let kept = self.wanted.start.max(rows.start) - rows.start..self.wanted.end.min(rows.end) - rows.start;
            self.pending = Some((batch, kept));
            return Ok(());
        }
        let Some(dictionary) = header.header_as_dictionary_batch() else {
            bail!(Format, "expected a record batch or a dictionary, but found {:?}", header.header_type())
        };
        dictionary.data().map(|batch| check_claims(&batch, &body)).transpose()?;
        Ok(read_dictionary(&body, dictionary, schema, &mut self.dictionaries, &version)?)
    }
}

/// Refuses counts that the decoder would trust, and allocate for.
fn check_claims(batch: &ipc::RecordBatch, body: &[u8]) -> Result<()> {
    let mut nodes = batch.nodes().into_iter().flatten().peekable();
    let rows_agree = nodes.peek().is_none_or(|first| first.length() == batch.length());
    let counts_agree = nodes.all(|node| (0..=node.length()).contains(&node.null_count()));
    ensure!(rows_agree && counts_agree, Format, "the counts of rows and nulls in a record batch disagree");
    let mut expansion = 0u64;
    for buffer in batch.buffers().into_iter().flatten() {
        let bytes = body.get(buffer.offset() as usize..).and_then(|rest| rest.get(..buffer.length() as usize));
        let bytes = bytes.ok_or_else(|| error!(Format, "a buffer lies outside its record batch"))?;
        let claim = bytes.first_chunk().filter(|_| batch.compression().is_some()).map(|size| i64::from_le_bytes(*size));
        let claim = claim.unwrap_or(0).max(0) as u64;
        expansion = expansion.saturating_add(claim);
        ensure!(
            claim <= bytes.len() as u64 * MAX_COMPRESSION_RATIO && expansion <= MAX_EXPANSION_BYTES as u64,
            Limit,
            "a compressed buffer of {} bytes claims to hold {claim}, and the limit for a batch is {MAX_EXPANSION_BYTES}",
            bytes.len()
        );
    }
    Ok(())
}

/// A slice would keep the whole stored batch alive, and memory pools would count all of it for each slice.
fn copy_rows(batch: &RecordBatch, rows: Range<usize>) -> Result<RecordBatch> {
    if rows.len() == batch.num_rows() {
        return Ok(batch.clone());
    }
    let copy = |column: &ArrayRef| {
        let data = column.to_data();
        let mut copied = MutableArrayData::new(vec![&data], false, rows.len());
        copied.try_extend(0, rows.start, rows.end)?;
        Ok(make_array(copied.freeze()))
    };
    batch_of(batch.schema_ref(), batch.columns().iter().map(copy).collect::<Result<_>>()?, rows.len())
}

words! {
    enum Compression {
        None = "none",
        Lz4 = "lz4",
        Zstd = "zstd",
    }
}

fn write_options(options: &mut Options) -> Result<IpcWriteOptions> {
    let codec = match options.value("compression")?.unwrap_or_default() {
        Compression::None => None,
        Compression::Lz4 => Some(CompressionType::LZ4_FRAME),
        Compression::Zstd => Some(CompressionType::ZSTD),
    };
    Ok(IpcWriteOptions::default().try_with_compression(codec)?)
}

/// The file format cannot change a dictionary between batches, so it gets their values.
pub(crate) fn create(file: OutputFile, schema: SchemaRef, options: &mut Options) -> Result<Box<dyn Sink>> {
    let fields: Vec<_> = schema.fields().iter().map(|field| replace_dictionaries(field, DataType::clone)).collect();
    let schema = Arc::new(Schema::new_with_metadata(fields, schema.metadata().clone()));
    let writer = FileWriter::try_new_with_options(BufWriter::new(file), &schema, write_options(options)?)?;
    Ok(Box::new(IpcSink { writer, schema }))
}

pub(crate) fn create_stream(file: OutputFile, schema: SchemaRef, options: &mut Options) -> Result<Box<dyn Sink>> {
    let writer = StreamWriter::try_new_with_options(BufWriter::new(file), &schema, write_options(options)?)?;
    Ok(Box::new(IpcSink { writer, schema }))
}

struct IpcSink<W> {
    writer: W,
    schema: SchemaRef,
}

impl<W: RecordBatchWriter + Send> Sink for IpcSink<W> {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let columns = batch.columns().iter().zip(self.schema.fields());
        let columns =
            columns.map(|(column, field)| retype(column, field.data_type(), &strict_cast)).collect::<Result<_>>()?;
        Ok(self.writer.write(&batch_of(&self.schema, columns, batch.num_rows())?)?)
    }

    /// Closing flushes.
    fn finish(self: Box<Self>) -> Result<()> {
        Ok(self.writer.close()?)
    }
}

//! SUMO's XML files, streamed element by element.

use std::io::{self, BufReader};
use std::path::Path;
use std::sync::mpsc;
use std::{mem, thread};

use quick_xml::errors::SyntaxError;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Error, Reader, XmlVersion};

use crate::input::{self, Fault, InputError, quoted};
use crate::limits::Records;

pub(crate) const CORRECT_IT: &str = "correct it, or export the file again";
const MOST_DEPTH: usize = 64;

pub(crate) trait Visitor {
    /// `depth` is 0 for the root.
    fn element(&mut self, depth: usize, element: &BytesStart) -> Result<(), Fault>;

    fn comment(&mut self, _text: &str) {}
}

/// A second thread cuts the text into elements, which is half of the work.
pub(crate) fn walk(path: &Path, visitor: &mut impl Visitor) -> Result<(), InputError> {
    const BATCHES_AHEAD: usize = 8;
    thread::scope(|scope| {
        let (sender, batches) = mpsc::sync_channel(BATCHES_AHEAD);
        let parser = scope.spawn(move || {
            let mut batch = Batch::default();
            let parsed = parse(path, |mark, text| {
                batch.text.push_str(text);
                batch.marks.push((mark, text.len()));
                if batch.is_full() && sender.send(mem::take(&mut batch)).is_err() {
                    return Err(Fault::new("it is no longer being read", CORRECT_IT));
                }
                Ok(())
            });
            // A visitor that has hung up has an earlier fault to tell.
            sender.send(batch).ok();
            parsed
        });
        let mut visited = 0;
        let visits = batches.into_iter().try_for_each(|batch| batch.visit(visitor, &mut visited));
        visits.map_err(|fault| locate(path, visited, &fault))?;
        parser.join().expect("the parser does not panic")
    })
}

#[derive(Clone, Copy)]
enum Mark {
    Element { depth: usize, name_bytes: usize },
    Comment,
}

/// The texts of elements and comments, end to end, with the length of each.
struct Batch {
    text: String,
    marks: Vec<(Mark, usize)>,
}

impl Default for Batch {
    fn default() -> Self {
        let marks = Vec::with_capacity(Self::MARKS);
        Self { text: String::with_capacity(Self::BYTES + Self::BYTES / 8), marks }
    }
}

impl Batch {
    const BYTES: usize = 96 << 10;
    const MARKS: usize = 1024;

    fn is_full(&self) -> bool {
        self.text.len() >= Self::BYTES || self.marks.len() == Self::MARKS
    }

    fn visit(&self, visitor: &mut impl Visitor, visited: &mut usize) -> Result<(), Fault> {
        let mut rest = self.text.as_str();
        for &(mark, bytes) in &self.marks {
            let text;
            (text, rest) = rest.split_at(bytes);
            match mark {
                Mark::Element { depth, name_bytes } => {
                    visitor.element(depth, &BytesStart::from_content(text, name_bytes))?;
                }
                Mark::Comment => visitor.comment(text),
            }
            *visited += 1;
        }
        Ok(())
    }
}

/// Parses again as far as the fault, which spares every good element the count of its line.
fn locate(path: &Path, mut marks_before: usize, fault: &Fault) -> InputError {
    let parsed = parse(path, |_, _| {
        marks_before = marks_before.checked_sub(1).ok_or_else(|| fault.clone())?;
        Ok(())
    });
    parsed.err().unwrap_or_else(|| fault.clone().in_file(path))
}

fn parse(
    path: &Path,
    found: impl FnMut(Mark, &str) -> Result<(), Fault>,
) -> Result<(), InputError> {
    let mut xml = Reader::from_reader(input::open_records(path)?);
    parse_events(&mut xml, found)
        .map_err(|fault| fault.in_file(path).at_line(Records::line(xml.get_ref())))
}

fn parse_events(
    xml: &mut Reader<BufReader<Records>>,
    mut found: impl FnMut(Mark, &str) -> Result<(), Fault>,
) -> Result<(), Fault> {
    const LONGEST_NAME: usize = 256;
    let (mut buffer, mut depth, mut has_root) = (Vec::new(), 0, false);
    loop {
        buffer.clear();
        xml.get_mut().get_mut().start_record();
        let event = xml.read_event_into(&mut buffer).map_err(fault)?;
        match &event {
            Event::Start(element) | Event::Empty(element) => {
                if depth == 0 && mem::replace(&mut has_root, true) {
                    return Err(Fault::new(
                        "a second document starts here",
                        "keep one in each file",
                    ));
                }
                let name_bytes = element.name().as_ref().len();
                found(Mark::Element { depth, name_bytes }, element)?;
                depth += usize::from(matches!(event, Event::Start(_)));
                // The parser keeps the names of all open elements.
                if depth > MOST_DEPTH || name_bytes > LONGEST_NAME {
                    let cause = format!(
                        "its elements pass the limit of {MOST_DEPTH} levels, or {LONGEST_NAME} bytes in a name"
                    );
                    return Err(Fault::new(cause, "check that this is the file you meant"));
                }
            }
            Event::End(_) => depth -= 1,
            Event::Text(text) if (1..=2).contains(&depth) && !text.trim_ascii().is_empty() => {
                let cause = format!("{} is outside any element", quoted(text.trim_ascii()));
                return Err(Fault::new(cause, CORRECT_IT));
            }
            Event::Comment(comment) => found(Mark::Comment, comment)?,
            Event::Eof if has_root && depth == 0 => return Ok(()),
            Event::Eof => return Err(cut_short()),
            _ => {}
        }
    }
}

pub(crate) fn attribute(element: &BytesStart, name: &str) -> Result<Option<String>, Fault> {
    let found = element.try_get_attribute(name).map_err(|error| fault(error.into()))?;
    let value =
        found.map(|found| found.normalized_value(XmlVersion::Implicit1_0).map(String::from));
    value.transpose().map_err(fault)
}

/// SUMO's spellings of true.
pub(crate) fn is_on(element: &BytesStart, name: &str) -> bool {
    const SPELLINGS: [&str; 6] = ["true", "1", "yes", "on", "x", "t"];
    let value = attribute(element, name).ok().flatten();
    value.is_some_and(|value| SPELLINGS.iter().any(|on| value.eq_ignore_ascii_case(on)))
}

/// The root's name, if it is within the text.
pub(crate) fn root_in(start: &str) -> Option<String> {
    let mut xml = Reader::from_str(start);
    loop {
        match xml.read_event().ok()? {
            Event::Start(root) | Event::Empty(root) => return Some(root.name().as_ref().into()),
            Event::Eof => return None,
            _ => {}
        }
    }
}

pub(crate) fn wrong_root(root: &str, wanted: &str, remedy: &str) -> Fault {
    let kind = match root {
        "fcd-export" => "a SUMO trace",
        "net" => "a SUMO road network",
        "routes" => "a SUMO route file",
        "additional" => "a SUMO additional or polygon file",
        "configuration" | "sumoConfiguration" => "a SUMO configuration",
        _ => "another kind of XML",
    };
    Fault::new(
        format!("it is {kind}: its root element is {}, not {wanted:?}", quoted(root)),
        remedy,
    )
}

fn cut_short() -> Fault {
    let remedy = "copy or export it again, and let SUMO finish";
    Fault::new("it is cut short: it ends before its root element does", remedy)
}

pub(crate) fn fault(error: Error) -> Fault {
    match error {
        Error::Io(error) if error.kind() == io::ErrorKind::UnexpectedEof => cut_short(),
        Error::Io(error) => Fault::from(&*error),
        Error::Encoding(_) => Fault::new("it is not UTF-8 text", "save it with the UTF-8 encoding"),
        // Every other syntax error is markup that the end of the file leaves open.
        Error::Syntax(error) if error != SyntaxError::InvalidBangMarkup => cut_short(),
        error => {
            Fault::new(format!("the XML is malformed: {:.200}", error.to_string()), CORRECT_IT)
        }
    }
}

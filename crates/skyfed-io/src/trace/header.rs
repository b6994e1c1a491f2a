//! The SUMO options that change an FCD file's meaning. The file repeats them at its top, in a
//! comment or, with `--write-metadata`, as elements.

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};
use skyfed_core::reading::Unit;

use crate::xml::is_on;

#[derive(Debug, Default)]
pub(super) struct Header {
    /// `None` if the options are not there.
    pub unit: Option<Unit>,
    pub skips_empty_steps: bool,
}

impl Header {
    /// A comment is free text, so whatever in it is not XML is passed over.
    pub fn note_comment(&mut self, comment: &str) {
        let mut xml = Reader::from_str(comment);
        loop {
            match xml.read_event() {
                Ok(Event::Start(element) | Event::Empty(element)) => self.note_element(&element),
                Ok(Event::Eof) | Err(_) => return,
                Ok(_) => {}
            }
        }
    }

    pub fn note_element(&mut self, element: &BytesStart) {
        match element.name().as_ref() {
            "configuration" | "sumoConfiguration" => self.unit = self.unit.or(Some(Unit::Metres)),
            "fcd-output.geo" => {
                self.unit =
                    Some(if is_on(element, "value") { Unit::Degrees } else { Unit::Metres });
            }
            "fcd-output.skip-empty" => self.skips_empty_steps = is_on(element, "value"),
            _ => {}
        }
    }
}

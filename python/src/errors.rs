//! Errors on their way between the two languages.

use std::fmt;

use pyo3::create_exception;
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use skyfed::SettingError;
use skyfed::cli::{Cause, Failure};
use skyfed::plugin::PluginError;

create_exception!(skyfed, InputError, PyValueError, "A setting or an input file must change.");
create_exception!(skyfed, Error, PyRuntimeError, "The work failed for another reason.");

/// A Python exception passing through Rust. As text, it has its traceback.
#[derive(Debug)]
struct Raised {
    error: PyErr,
    text: String,
}

impl fmt::Display for Raised {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.text.trim_end())
    }
}

impl std::error::Error for Raised {}

/// An `InputError` of a key, a cause and a remedy is the package's refusal of a setting.
pub fn from_python(py: Python, error: PyErr) -> PluginError {
    let parts = error.value(py).getattr("args").and_then(|args| args.extract());
    if let (true, Ok((key, cause, remedy))) = (error.is_instance_of::<InputError>(py), parts) {
        return SettingError { key, cause, remedy }.into();
    }
    let traceback = error.traceback(py).and_then(|traceback| traceback.format().ok());
    Box::new(Raised { text: format!("{}{error}", traceback.unwrap_or_default()), error })
}

pub fn to_python(Failure { message, advice, cause }: Failure) -> PyErr {
    let error = match cause {
        Cause::BadInput => InputError::new_err(message),
        Cause::Plugin(error) => {
            error.downcast::<Raised>().map_or_else(|_| Error::new_err(message), |own| own.error)
        }
        Cause::Interrupted | Cause::Other => Error::new_err(message),
    };
    let noted = advice.map_or(Ok(()), |advice| Python::attach(|py| error.add_note(py, advice)));
    noted.err().unwrap_or(error)
}

/// Does skyfed's work without the GIL.
pub fn detached<Done: Send>(
    py: Python,
    work: impl FnOnce() -> Result<Done, skyfed::Error> + Send,
) -> PyResult<Done> {
    py.detach(|| skyfed::caught(work).flatten()).map_err(|error| to_python(error.into()))
}

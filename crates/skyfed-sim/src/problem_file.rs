//! Solving one allocation problem from a JSON file.

use std::path::Path;

use serde_json::Value;
use skyfed_control::allocation::{Problem, Solution, solve};
use skyfed_io::{InputError, read_text};

use crate::Error;
use crate::scenario::schema::{Node, schema_of};

const REMEDY: &str = "give one problem as a JSON object";

/// The file holds the problem itself, or an object with the problem under the key `problem`.
pub fn solve_file(path: &Path) -> Result<Solution, Error> {
    let not_a_problem = |cause| InputError::new(path, cause, REMEDY);
    let document = serde_json::from_str(&read_text(path)?).map_err(|error| {
        not_a_problem(format!("it is not one JSON value: {error}")).at_line(error.line() as u64)
    })?;
    solve_document(document, path)
}

/// Errors name `path` as the document's place.
pub fn solve_document(mut document: Value, path: &Path) -> Result<Solution, Error> {
    if let Some(problem) = document.get_mut("problem") {
        document = problem.take();
    }
    if !document.is_object() {
        return Err(InputError::new(path, "it holds no object", REMEDY).into());
    }
    let in_file = |error| Error::Setting { place: Some(path.display().to_string()), error };
    let schema = Node(&schema_of::<Problem>());
    schema.check(schema, "", &mut document).map_err(in_file)?;
    let problem: Problem = serde_json::from_value(document).expect("it agrees with the schema");
    let jobs = problem.jobs().map_err(in_file)?;
    solve(&problem.terms(), &jobs).map_err(|infeasible| in_file(infeasible.into()))
}

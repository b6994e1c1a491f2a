//! Figures and HTML from a run folder.

//! Tables as people really have them, turned into finite `f32` features.
//!
//! [`read`] surveys a file, decides what each column is and encodes it. The decisions are kept in a
//! [`Schema`], which travels with the model; [`Schema::open`] streams another file through the same
//! encoding. [`Writer`] writes the results. `docs/data.md` lists the formats and the rules.
//!
//! ```
//! use qualm::table::{self, OpenOptions, ReadOptions};
//!
//! let folder = tempfile::tempdir()?;
//! let (sold, listed) = (folder.path().join("sold.csv"), folder.path().join("listed.csv"));
//! std::fs::write(&sold, "area;garden;price\n50,5;no;210,5\n80;yes;340\n64;no;255\n")?;
//! std::fs::write(&listed, "Garden,Area\nTRUE,70\n")?;
//!
//! let data = table::read(&sold, &ReadOptions { targets: vec!["price".into()], ..Default::default() })?;
//! assert_eq!(data.schema.feature_names(), ["area", "garden"]);
//!
//! let mut reader = data.schema.open(&listed, &OpenOptions::default())?;
//! while let Some(batch) = reader.next_batch(4096)? {
//!     assert_eq!(batch.features, [70.0 - 64.0, 1.0]); // Numbers are relative to their column's median.
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// Data flows one way. `source` turns any format into rows of text, `header` and `sheet` find the table
// among those rows, `cell` reads one value, `infer` chooses a `schema`, and `encoder` applies it.
mod cell;
mod classes;
mod dataset;
mod encoder;
mod error;
mod header;
mod infer;
pub mod limits;
mod names;
mod options;
mod reader;
mod schema;
mod sheet;
pub(crate) mod source;
mod writer;

pub use classes::Classes;
pub(crate) use dataset::read_classes;
pub use dataset::{ColumnSummary, Dataset, Targets, read};
pub use error::{Error, Problem};
pub use options::{DateOrder, Decimal, Dialect, OpenOptions, ReadOptions, Task};
pub use reader::{Batch, Reader};
pub use schema::{Column, Cycle, Encoding, Habits, Input, Schema};
pub use writer::Writer;

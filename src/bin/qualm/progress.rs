//! The progress bar, and Ctrl-C.

use std::ops::ControlFlow;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use qualm::train::OnProgress;

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// From now on, the first Ctrl-C ends training in good order, and a second one ends the program.
fn catch_interrupt() {
    let handler = || {
        if INTERRUPTED.swap(true, Ordering::Relaxed) {
            std::process::exit(130);
        }
        eprintln!("\nstopping with the best model so far; press Ctrl-C again to quit without it");
    };
    if let Err(error) = ctrlc::set_handler(handler) {
        eprintln!("warning: Ctrl-C will not keep the model: {error}");
    }
}

/// Names the device when training starts, and draws a bar if standard error is a terminal.
pub fn listener(keep_on_interrupt: bool) -> Result<OnProgress> {
    let style = ProgressStyle::with_template("training {bar:30} {percent:>3}%  {eta} left  {msg}")?;
    let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
    let started = Once::new();
    Ok(OnProgress::new(move |progress| {
        started.call_once(|| {
            if keep_on_interrupt {
                catch_interrupt();
            }
            crate::flags::announce(progress.device);
            bar.set_length(progress.steps.into());
        });
        bar.set_message(
            progress.best_loss.map_or_else(String::new, |loss| format!("held-out loss {loss:.4}")),
        );
        bar.set_position(progress.step.into());
        if INTERRUPTED.load(Ordering::Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }))
}

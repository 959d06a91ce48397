//! Copying from the GPU without waiting for it.

use std::ops::Range;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use super::{Gpu, lost};
use crate::Result;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Status {
    #[default]
    Idle,
    Pending,
    Mapped,
    Failed,
}

#[derive(Debug, Default)]
struct Signal(Mutex<Status>, Condvar);

impl Signal {
    fn status(&self) -> MutexGuard<'_, Status> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Travels with a request and reports its outcome when dropped. An encoder that is never submitted
/// drops it unchanged, which frees the buffer for the next request.
struct Ticket(Arc<Signal>, Status);

impl Ticket {
    fn redeem(mut self, status: Status) {
        self.1 = status;
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        *self.0.status() = self.1;
        self.0.1.notify_all();
    }
}

/// A staging buffer that serves one request at a time.
#[derive(Debug)]
pub struct Readback {
    buffer: wgpu::Buffer,
    signal: Arc<Signal>,
}

impl Readback {
    pub fn new(gpu: &Gpu, bytes: u64) -> Result<Self> {
        let buffer =
            gpu.buffer("qualm readback", bytes, wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST)?;
        Ok(Self { buffer, signal: Arc::default() })
    }

    pub fn capacity(&self) -> u64 {
        self.buffer.size()
    }

    pub fn is_idle(&self) -> bool {
        *self.signal.status() == Status::Idle
    }

    /// Asks for some ranges of `source`, joined. The readback must be idle.
    pub fn request(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        source: &wgpu::Buffer,
        ranges: impl IntoIterator<Item = Range<u64>>,
    ) {
        let mut offset = 0;
        for Range { start, end } in ranges {
            encoder.copy_buffer_to_buffer(source, start, &self.buffer, offset, end - start);
            offset += end - start;
        }
        *self.signal.status() = Status::Pending;
        let ticket = Ticket(self.signal.clone(), Status::Idle);
        encoder.map_buffer_on_submit(&self.buffer, wgpu::MapMode::Read, .., |mapped| {
            ticket.redeem(if mapped.is_ok() { Status::Mapped } else { Status::Failed });
        });
    }

    /// Hands the values to `read` if they have arrived. This is where a lost device shows.
    pub fn take<T>(&self, read: impl FnOnce(&[f32]) -> T) -> Result<Option<T>> {
        let status = *self.signal.status();
        match status {
            Status::Idle | Status::Pending => return Ok(None),
            Status::Failed => return Err(lost()),
            Status::Mapped => {}
        }
        let result = read(bytemuck::cast_slice(&self.buffer.get_mapped_range(..).map_err(|_| lost())?));
        self.buffer.unmap();
        *self.signal.status() = Status::Idle;
        Ok(Some(result))
    }

    /// As [`Self::take`], after a wait for the request's submit. Another thread's poll may have picked
    /// up the callback and not yet run it.
    pub fn wait<T>(&self, read: impl FnOnce(&[f32]) -> T) -> Result<Option<T>> {
        let patience = std::time::Duration::from_secs(5);
        drop(
            self.signal
                .1
                .wait_timeout_while(self.signal.status(), patience, |status| *status == Status::Pending),
        );
        self.take(read)
    }
}

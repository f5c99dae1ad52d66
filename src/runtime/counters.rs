//! What a device has done.

/// Totals since a device was opened, and its memory at present.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Kernels launched.
    pub launches: u64,
    /// Kernels compiled.
    pub kernels_compiled: u64,
    /// Bytes that kernels have written to arrays.
    pub bytes_written: u64,
    /// Bytes copied from the host.
    pub bytes_uploaded: u64,
    /// Bytes copied to the host.
    pub bytes_downloaded: u64,
    /// Buffers that the driver was asked for, because the pool had none.
    pub allocations: u64,
    /// The size of the buffers that arrays hold.
    pub bytes_in_use: u64,
    /// The size of the free buffers that wait in the pool.
    pub bytes_pooled: u64,
    /// The most that `bytes_in_use` has been.
    pub peak_bytes_in_use: u64,
}

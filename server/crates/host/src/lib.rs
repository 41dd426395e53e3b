//! Everything that touches the operating system: processes, builds, the sampler and symbols.

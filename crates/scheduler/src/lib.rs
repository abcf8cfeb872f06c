//! Plans every resource and every limit on one timeline.

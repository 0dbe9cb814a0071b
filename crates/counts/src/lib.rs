//! Co-occurrence counts and association measures.

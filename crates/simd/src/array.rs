//! Tables that are used where they lie.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use bytemuck::Pod;
use bytes::Bytes;

/// An immutable slice of numbers that shares its memory: with its clones and, in a loaded model,
/// with the bytes of the file.
#[derive(Clone)]
pub struct Array<T> {
    /// Aligned for `T`, and a whole number of them.
    bytes: Bytes,
    items: PhantomData<T>,
}

impl<T: Pod + Send> Array<T> {
    /// The items that `bytes` hold, less any unfinished one. They are copied only if misaligned.
    pub fn from_bytes(bytes: Bytes) -> Self {
        match bytemuck::try_cast_slice::<u8, T>(&bytes) {
            Ok(_) => Self { bytes, items: PhantomData },
            Err(_) => {
                let whole = bytes.len() - bytes.len() % size_of::<T>();
                bytemuck::pod_collect_to_vec(&bytes[..whole]).into()
            }
        }
    }
}

impl<T: Pod + Send> From<Vec<T>> for Array<T> {
    fn from(items: Vec<T>) -> Self {
        struct Owner<T>(Vec<T>);

        impl<T: Pod> AsRef<[u8]> for Owner<T> {
            fn as_ref(&self) -> &[u8] {
                bytemuck::cast_slice(&self.0)
            }
        }

        Self { bytes: Bytes::from_owner(Owner(items)), items: PhantomData }
    }
}

impl<T: Pod + Send> Default for Array<T> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<T: Pod> Deref for Array<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.bytes)
    }
}

impl<T: Pod + PartialEq> PartialEq for Array<T> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl<T: Pod + Eq> Eq for Array<T> {}

impl<T> fmt::Debug for Array<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "[{} items]", self.bytes.len() / size_of::<T>())
    }
}

//! The methods by which every model is saved, loaded and pickled.

/// Adds them to `$class`, whose one field is a `$model`.
macro_rules! saved_methods {
    ($class:ident, $model:ty) => {
        #[pyo3::pymethods]
        impl $class {
            #[new]
            fn new(py: Python<'_>, bytes: &[u8]) -> Result<Self> {
                run(py, || Ok(Self(<$model>::from_bytes(bytes)?)))
            }

            #[staticmethod]
            fn load(py: Python<'_>, path: std::path::PathBuf) -> Result<Self> {
                run(py, || Ok(Self(<$model>::load(path)?)))
            }

            fn save(&self, py: Python<'_>, path: std::path::PathBuf) -> Result<()> {
                run(py, || Ok(self.0.save(path)?))
            }

            fn to_bytes(&self, py: Python<'_>) -> Result<Vec<u8>> {
                run(py, || Ok(self.0.to_bytes()?))
            }
        }
    };
}
pub(crate) use saved_methods;

//! Checking the settings of a fit.

/// A setting outside its range.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{name} is {value}, expected {expected}")]
pub struct BadSetting {
    /// The setting.
    pub name: &'static str,
    /// Its value.
    pub value: f64,
    /// Its range, in words.
    pub expected: &'static str,
}

impl BadSetting {
    /// Checks that `value` is finite and at least 0.
    pub fn unless_non_negative(name: &'static str, value: f64) -> Result<(), Self> {
        let expected = "a finite number, 0 or more";
        if value.is_finite() && value >= 0.0 { Ok(()) } else { Err(Self { name, value, expected }) }
    }

    /// Checks that `value` is finite and above 0.
    pub fn unless_positive(name: &'static str, value: f64) -> Result<(), Self> {
        let expected = "a finite number above 0";
        if value.is_finite() && value > 0.0 { Ok(()) } else { Err(Self { name, value, expected }) }
    }
}

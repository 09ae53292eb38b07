//! Step functions of time with hourly steps. Times are hours since an origin that the caller chooses.

/// A non-negative time, split once because a fit looks it up many times.
#[derive(Clone, Copy, PartialEq)]
pub struct HourOffset {
    hour: u32,
    fraction: f32,
}

impl HourOffset {
    pub fn from_hours(hours: f64) -> Self {
        let hour = hours as u32;
        Self {
            hour,
            fraction: (hours - f64::from(hour)) as f32,
        }
    }

    pub fn to_hours(self) -> f64 {
        f64::from(self.hour) + f64::from(self.fraction)
    }
}

/// It is 1 outside its hours.
#[derive(Clone, Debug, Default)]
pub struct HourlyCurve {
    /// For each hour, the integral up to its start, and its value.
    steps: Vec<(f64, f64)>,
    total: f64,
}

impl HourlyCurve {
    pub fn from_values(values: &[f64]) -> Self {
        let mut total = 0.0;
        let mut steps = Vec::with_capacity(values.len());
        for &value in values {
            steps.push((total, value));
            total += value;
        }
        Self { steps, total }
    }

    pub fn integrate_hours(&self, start: f64, end: f64) -> f64 {
        let integrate = |hours: f64| {
            if hours < 0.0 {
                return hours;
            }
            let hour = hours as u32;
            self.interpolate_integral(hour, hours - f64::from(hour))
        };
        integrate(end) - integrate(start)
    }

    /// Returns the integral from the origin to `time`.
    pub fn integrate_until(&self, time: HourOffset) -> f64 {
        self.interpolate_integral(time.hour, time.fraction.into())
    }

    // The release profile optimizes for size, and a forecast calls this function a million times.
    #[inline(always)]
    fn interpolate_integral(&self, hour: u32, fraction: f64) -> f64 {
        match self.steps.get(hour as usize) {
            Some(&(integral, value)) => integral + value * fraction,
            None => self.total + f64::from(hour) + fraction - self.steps.len() as f64,
        }
    }
}

/// Integrates rates over periods, and sums the result by hour.
pub struct HourlySums {
    /// Each hour's sum minus the previous hour's, so that a long period costs no more than a short one.
    differences: Vec<f64>,
}

impl HourlySums {
    /// Every period must end before `hour_count`.
    pub fn new(hour_count: usize) -> Self {
        Self {
            differences: vec![0.0; hour_count + 1],
        }
    }

    pub fn add_rate(&mut self, start: HourOffset, end: HourOffset, rate: f64) {
        self.add_step(start, rate);
        self.add_step(end, -rate);
    }

    pub fn into_values(self) -> Vec<f64> {
        let mut sums = self.differences;
        sums.pop();
        for hour in 1..sums.len() {
            sums[hour] += sums[hour - 1];
        }
        sums
    }

    fn add_step(&mut self, time: HourOffset, change: f64) {
        let later_change = change * f64::from(time.fraction);
        self.differences[time.hour as usize] += change - later_change;
        self.differences[time.hour as usize + 1] += later_change;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn curve_is_one_outside_its_hours() {
        let curve = HourlyCurve::from_values(&[2.0, 4.0]);
        assert_eq!(curve.integrate_hours(0.5, 1.25), 2.0);
        assert_eq!(curve.integrate_hours(-1.5, 4.5), 10.0);
        assert_eq!(HourlyCurve::default().integrate_hours(1.0, 3.5), 2.5);
    }

    #[test]
    fn sums_split_period_at_hour_boundaries() {
        let mut sums = HourlySums::new(4);
        let [start, end] = [0.75, 2.5].map(HourOffset::from_hours);
        sums.add_rate(start, end, 8.0);
        assert_eq!(sums.into_values(), [2.0, 8.0, 4.0, 0.0]);
    }
}

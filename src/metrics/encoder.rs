//! Encodes samples in small batches, so that memory does not grow with the number of indexers.

use std::io::{self, Write};
use std::ops::Range;

use prometheus::proto::{Counter, Gauge, Histogram, LabelPair, Metric, MetricFamily, MetricType};
use prometheus::{Encoder, TextEncoder};

use crate::service::ServiceView;

pub type Labels<'a> = &'a [(&'a str, &'a str)];

pub const SERVICE_LABEL: &str = "search_service";

/// Samples per call to the `prometheus` encoder. A change to one sample causes its batch to be encoded again, and
/// smaller batches compress less well.
const BATCH_SIZE: usize = 64;
/// Batches with fewer samples are compressed together with their neighbours instead of being reused.
const MIN_REUSABLE_BATCH_SIZE: usize = 16;
/// Ends a label name or value in a batch's `content`. UTF-8 never contains these bytes.
const FIELD_END: u8 = 0xff;
/// Ends the labels of a sample.
const LABELS_END: u8 = 0xfe;

/// The destination of an exposition.
pub trait ExpositionOutput: Write {
    /// Writes the text that `encode_text` returns. Equal `content` means equal text, so an output that has kept the
    /// result for `content` need not call `encode_text`.
    fn write_reusable(
        &mut self,
        _content: &[u8],
        encode_text: &mut dyn FnMut() -> io::Result<String>,
    ) -> io::Result<()> {
        self.write_all(encode_text()?.as_bytes())
    }
}

impl ExpositionOutput for Vec<u8> {}

pub struct ExpositionWriter<'a> {
    output: &'a mut dyn ExpositionOutput,
}

/// Writes the samples of one metric family.
pub struct FamilyWriter<'a> {
    output: &'a mut dyn ExpositionOutput,
    /// Its metrics are reused for each batch, so that labels which repeat need no new allocation.
    family: MetricFamily,
    batch: SampleBatch,
    /// Only the first batch has the HELP and TYPE lines.
    is_first_batch: bool,
    /// The first error. Later batches are dropped.
    result: io::Result<()>,
}

/// Samples in a flat form that is cheap to build and to hash.
#[derive(Default)]
struct SampleBatch {
    /// Each sample's label names and values, then `LABELS_END`, then the bytes of its value.
    content: Vec<u8>,
    /// The range of each sample's labels in `content`, and its value.
    samples: Vec<(Range<usize>, SampleValue)>,
}

enum SampleValue {
    Number(f64),
    Histogram(Box<Histogram>),
}

impl<'a> ExpositionWriter<'a> {
    pub fn new(output: &'a mut dyn ExpositionOutput) -> Self {
        Self { output }
    }

    /// Writes the family `azure_search_{name}`, unless it has no samples.
    pub fn write_family(
        &mut self,
        metric_type: MetricType,
        name: &str,
        help: &str,
        add_samples: impl FnOnce(&mut FamilyWriter),
    ) -> io::Result<()> {
        let mut family = MetricFamily::default();
        family.set_name(format!("azure_search_{name}"));
        family.set_help(help.to_owned());
        family.set_field_type(metric_type);
        let mut samples = FamilyWriter {
            output: self.output,
            family,
            batch: SampleBatch::default(),
            is_first_batch: true,
            result: Ok(()),
        };
        add_samples(&mut samples);
        samples.flush();
        samples.result
    }

    pub fn write_gauge(
        &mut self,
        name: &str,
        help: &str,
        add_samples: impl FnOnce(&mut FamilyWriter),
    ) -> io::Result<()> {
        self.write_family(MetricType::GAUGE, name, help, add_samples)
    }

    /// Writes a gauge with at most one sample for each service.
    pub fn write_service_gauge(
        &mut self,
        views: &[ServiceView],
        name: &str,
        help: &str,
        value: impl Fn(&ServiceView) -> Option<f64>,
    ) -> io::Result<()> {
        self.write_gauge(name, help, |samples| {
            for view in views {
                samples.add(&[(SERVICE_LABEL, view.name)], value(view));
            }
        })
    }

    /// Writes families that a `prometheus` collector built, with their names unchanged.
    pub fn write_collected(&mut self, families: &[MetricFamily]) -> io::Result<()> {
        TextEncoder
            .encode(families, &mut self.output)
            .map_err(io::Error::other)
    }
}

impl FamilyWriter<'_> {
    /// Adds a sample, unless `value` is `None` or not finite.
    pub fn add(&mut self, labels: Labels, value: Option<f64>) {
        if let Some(value) = value.filter(|value| value.is_finite()) {
            self.add_sample(labels, SampleValue::Number(value));
        }
    }

    pub fn add_histogram(&mut self, labels: Labels, histogram: Histogram) {
        self.add_sample(labels, SampleValue::Histogram(Box::new(histogram)));
    }

    fn add_sample(&mut self, labels: Labels, value: SampleValue) {
        if self.batch.samples.len() == BATCH_SIZE {
            self.flush();
        }
        let content = &mut self.batch.content;
        let start = content.len();
        for (name, label_value) in labels {
            content.extend_from_slice(name.as_bytes());
            content.push(FIELD_END);
            content.extend_from_slice(label_value.as_bytes());
            content.push(FIELD_END);
        }
        let label_range = start..content.len();
        content.push(LABELS_END);
        if let SampleValue::Number(number) = value {
            content.extend_from_slice(&number.to_le_bytes());
        }
        self.batch.samples.push((label_range, value));
    }

    fn flush(&mut self) {
        if !self.batch.samples.is_empty() && self.result.is_ok() {
            self.result = self.write_batch();
        }
        self.is_first_batch = false;
        self.batch.content.clear();
        self.batch.samples.clear();
    }

    fn write_batch(&mut self) -> io::Result<()> {
        let is_reusable = self.batch.samples.len() >= MIN_REUSABLE_BATCH_SIZE
            && self.family.get_field_type() != MetricType::HISTOGRAM;
        // The text also depends on the family, and on whether it has the header.
        let content = &mut self.batch.content;
        content.extend_from_slice(self.family.name().as_bytes());
        content.push(u8::from(self.is_first_batch));

        let mut encode_text = || {
            let mut text = self.batch.encode_text(&mut self.family)?;
            if !self.is_first_batch {
                let header_length: usize = text.split_inclusive('\n').take(2).map(str::len).sum();
                text.drain(..header_length);
            }
            Ok(text)
        };
        if is_reusable {
            self.output
                .write_reusable(&self.batch.content, &mut encode_text)
        } else {
            self.output.write_all(encode_text()?.as_bytes())
        }
    }
}

impl SampleBatch {
    /// Replaces the metrics of `family` with these samples, and encodes it.
    fn encode_text(&self, family: &mut MetricFamily) -> io::Result<String> {
        let metrics = family.mut_metric();
        metrics.resize_with(self.samples.len(), Metric::default);
        for (metric, (label_range, value)) in metrics.iter_mut().zip(&self.samples) {
            set_labels(metric, &self.content[label_range.clone()]);
            match value {
                SampleValue::Number(number) => set_number(metric, *number),
                SampleValue::Histogram(histogram) => metric.set_histogram((**histogram).clone()),
            }
        }
        let mut text = String::with_capacity(2 * self.content.len());
        TextEncoder
            .encode_utf8(std::slice::from_ref(family), &mut text)
            .map_err(io::Error::other)?;
        Ok(text)
    }
}

/// `fields` alternates names and values, each followed by `FIELD_END`.
fn set_labels(metric: &mut Metric, fields: &[u8]) {
    let label_count = memchr::memchr_iter(FIELD_END, fields).count() / 2;
    if metric.get_label().len() != label_count {
        metric.set_label(vec![LabelPair::default(); label_count]);
    }
    let mut fields = fields.split(|&byte| byte == FIELD_END);
    for pair in metric.mut_label() {
        let name = fields.next().unwrap_or_default();
        if pair.name().as_bytes() != name {
            pair.set_name(String::from_utf8_lossy(name).into_owned());
        }
        let value = fields.next().unwrap_or_default();
        if pair.value().as_bytes() != value {
            pair.set_value(String::from_utf8_lossy(value).into_owned());
        }
    }
}

/// Sets both kinds of value. The family's type selects which one is encoded.
fn set_number(metric: &mut Metric, number: f64) {
    let mut gauge = Gauge::default();
    gauge.set_value(number);
    metric.set_gauge(gauge);
    let mut counter = Counter::default();
    counter.set_value(number);
    metric.set_counter(counter);
}

/// The sample value of a boolean gauge: 0 or 1.
pub fn encode_bool(value: bool) -> Option<f64> {
    Some(f64::from(value))
}

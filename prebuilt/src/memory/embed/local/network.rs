//! The model's six transformer layers, and the mean over a text's tokens.

use ndarray::{Array1, Array2, ArrayView2, Axis, s};
use safetensors::{Dtype, SafeTensors};

use super::tokenizer::VOCABULARY_SIZE;

const LAYERS: usize = 6;
const WIDTH: usize = 384;
const HEAD_WIDTH: usize = 32;
const INNER_WIDTH: usize = 1536;
const POSITIONS: usize = 512;
const NORM_EPSILON: f32 = 1e-12;

pub(super) struct Network {
    words: Array2<f32>,
    /// With the embedding of the first segment, which every token is in, added.
    positions: Array2<f32>,
    norm: Norm,
    layers: Vec<Layer>,
}

impl Network {
    pub(super) fn new(file: &[u8]) -> Result<Self, String> {
        let weights = Weights(SafeTensors::deserialize(file).map_err(|error| error.to_string())?);
        let table =
            |name, rows| weights.matrix(&format!("embeddings.{name}_embeddings"), rows, WIDTH);
        Ok(Self {
            words: table("word", VOCABULARY_SIZE)?,
            positions: table("position", POSITIONS)? + table("token_type", 2)?.row(0),
            norm: weights.norm("embeddings")?,
            layers: (0..LAYERS)
                .map(|layer| weights.layer(layer))
                .collect::<Result<_, _>>()?,
        })
    }

    /// A vector of length 1.
    pub(super) fn embed(&self, tokens: &[usize]) -> Vec<f32> {
        let input =
            self.words.select(Axis(0), tokens) + self.positions.slice(s![..tokens.len(), ..]);
        let output =
            (self.layers.iter()).fold(self.norm.apply(input), |state, layer| layer.apply(state));
        let sum = output.sum_axis(Axis(0));
        (&sum / sum.dot(&sum).sqrt()).to_vec()
    }
}

struct Layer {
    query: Linear,
    key: Linear,
    value: Linear,
    mix: Linear,
    mix_norm: Norm,
    widen: Linear,
    narrow: Linear,
    narrow_norm: Norm,
}

impl Layer {
    fn apply(&self, input: Array2<f32>) -> Array2<f32> {
        let mixed = self
            .mix_norm
            .apply(self.mix.apply(&self.attend(&input)) + input);
        let inner = self.widen.apply(&mixed).mapv_into(gelu);
        self.narrow_norm.apply(self.narrow.apply(&inner) + mixed)
    }

    fn attend(&self, input: &Array2<f32>) -> Array2<f32> {
        let [queries, keys, values] =
            [&self.query, &self.key, &self.value].map(|map| map.apply(input));
        let mut output = Array2::zeros(input.raw_dim());
        for start in (0..WIDTH).step_by(HEAD_WIDTH) {
            let head = s![.., start..start + HEAD_WIDTH];
            let attention = attention(queries.slice(head), keys.slice(head));
            output
                .slice_mut(head)
                .assign(&attention.dot(&values.slice(head)));
        }
        output
    }
}

/// How much each token heeds each other token.
fn attention(queries: ArrayView2<'_, f32>, keys: ArrayView2<'_, f32>) -> Array2<f32> {
    let (mut scores, scale) = (queries.dot(&keys.t()), (HEAD_WIDTH as f32).sqrt());
    for mut row in scores.rows_mut() {
        let highest = row.fold(f32::MIN, |highest, x| highest.max(*x));
        row.mapv_inplace(|x| ((x - highest) / scale).exp());
        row /= row.sum();
    }
    scores
}

fn gelu(x: f32) -> f32 {
    0.5 * x * (1.0 + libm::erff(x * std::f32::consts::FRAC_1_SQRT_2))
}

struct Linear {
    weight: Array2<f32>,
    bias: Array1<f32>,
}

impl Linear {
    fn apply(&self, input: &Array2<f32>) -> Array2<f32> {
        input.dot(&self.weight.t()) + &self.bias
    }
}

struct Norm {
    gain: Array1<f32>,
    bias: Array1<f32>,
}

impl Norm {
    fn apply(&self, mut input: Array2<f32>) -> Array2<f32> {
        for mut row in input.rows_mut() {
            row -= row.sum() / WIDTH as f32;
            row /= (row.dot(&row) / WIDTH as f32 + NORM_EPSILON).sqrt();
        }
        input * &self.gain + &self.bias
    }
}

struct Weights<'a>(SafeTensors<'a>);

impl Weights<'_> {
    fn numbers(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>, String> {
        let tensor = self.0.tensor(name).map_err(|error| error.to_string())?;
        if tensor.dtype() != Dtype::F32 || tensor.shape() != shape {
            return Err(format!("{name} is not {shape:?} in 32-bit floats"));
        }
        let mut numbers: Vec<f32> = bytemuck::pod_collect_to_vec(tensor.data());
        if cfg!(target_endian = "big") {
            numbers
                .iter_mut()
                .for_each(|x| *x = f32::from_le_bytes(x.to_ne_bytes()));
        }
        Ok(numbers)
    }

    fn matrix(&self, name: &str, rows: usize, columns: usize) -> Result<Array2<f32>, String> {
        let numbers = self.numbers(&format!("{name}.weight"), &[rows, columns])?;
        Array2::from_shape_vec((rows, columns), numbers).map_err(|error| error.to_string())
    }

    fn norm(&self, name: &str) -> Result<Norm, String> {
        let part = |part| self.numbers(&format!("{name}.LayerNorm.{part}"), &[WIDTH]);
        Ok(Norm {
            gain: part("weight")?.into(),
            bias: part("bias")?.into(),
        })
    }

    fn layer(&self, number: usize) -> Result<Layer, String> {
        let full = |name: &str| format!("encoder.layer.{number}.{name}");
        let linear = |name, inputs, outputs| {
            Ok::<_, String>(Linear {
                weight: self.matrix(&full(name), outputs, inputs)?,
                bias: self
                    .numbers(&format!("{}.bias", full(name)), &[outputs])?
                    .into(),
            })
        };
        Ok(Layer {
            query: linear("attention.self.query", WIDTH, WIDTH)?,
            key: linear("attention.self.key", WIDTH, WIDTH)?,
            value: linear("attention.self.value", WIDTH, WIDTH)?,
            mix: linear("attention.output.dense", WIDTH, WIDTH)?,
            mix_norm: self.norm(&full("attention.output"))?,
            widen: linear("intermediate.dense", WIDTH, INNER_WIDTH)?,
            narrow: linear("output.dense", INNER_WIDTH, WIDTH)?,
            narrow_norm: self.norm(&full("output"))?,
        })
    }
}

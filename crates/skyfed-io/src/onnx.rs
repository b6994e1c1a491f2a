//! Writing a small ONNX graph. The messages are the part of `onnx.proto` (IR version 8) that it needs.

use prost::Message;

const IR_VERSION: i64 = 8;
const OPSET: i64 = 17;
const FLOAT: i32 = 1;
const INT64: i32 = 7;
const INTS_ATTRIBUTE: i32 = 7;
const INT_ATTRIBUTE: i32 = 2;

#[derive(Message)]
struct Model {
    #[prost(int64, tag = "1")]
    ir_version: i64,
    #[prost(string, tag = "2")]
    producer_name: String,
    #[prost(string, tag = "6")]
    doc_string: String,
    #[prost(message, required, tag = "7")]
    graph: Graph,
    #[prost(message, required, tag = "8")]
    opset_import: OperatorSet,
}

#[derive(Message)]
struct OperatorSet {
    #[prost(int64, tag = "2")]
    version: i64,
}

/// Its methods return the name of the value that they add.
#[derive(Message)]
pub struct Graph {
    #[prost(message, repeated, tag = "1")]
    nodes: Vec<Node>,
    #[prost(string, tag = "2")]
    name: String,
    #[prost(message, repeated, tag = "5")]
    initializers: Vec<Constant>,
    #[prost(message, repeated, tag = "11")]
    inputs: Vec<ValueInfo>,
    #[prost(message, repeated, tag = "12")]
    outputs: Vec<ValueInfo>,
}

#[derive(Message)]
struct Node {
    #[prost(string, repeated, tag = "1")]
    inputs: Vec<String>,
    #[prost(string, tag = "2")]
    output: String,
    #[prost(string, tag = "4")]
    op_type: String,
    #[prost(message, repeated, tag = "5")]
    attributes: Vec<Attribute>,
}

#[derive(Message)]
pub struct Attribute {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(int64, optional, tag = "3")]
    value: Option<i64>,
    #[prost(int64, repeated, tag = "8")]
    ints: Vec<i64>,
    #[prost(int32, tag = "20")]
    kind: i32,
}

#[derive(Message)]
struct Constant {
    #[prost(int64, repeated, tag = "1")]
    dims: Vec<i64>,
    #[prost(int32, tag = "2")]
    data_type: i32,
    #[prost(float, repeated, tag = "4")]
    floats: Vec<f32>,
    #[prost(int64, repeated, tag = "7")]
    ints: Vec<i64>,
    #[prost(string, tag = "8")]
    name: String,
}

#[derive(Message)]
struct ValueInfo {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(message, required, tag = "2")]
    kind: Type,
}

#[derive(Message)]
struct Type {
    #[prost(message, required, tag = "1")]
    tensor: TensorType,
}

#[derive(Message)]
struct TensorType {
    #[prost(int32, tag = "1")]
    element: i32,
    #[prost(message, required, tag = "2")]
    shape: Shape,
}

#[derive(Message)]
struct Shape {
    #[prost(message, repeated, tag = "1")]
    dimensions: Vec<Dimension>,
}

#[derive(Message)]
struct Dimension {
    #[prost(int64, tag = "1")]
    size: i64,
    #[prost(string, tag = "2")]
    symbol: String,
}

impl Attribute {
    pub fn int(name: &str, value: i64) -> Self {
        Self { name: name.into(), value: Some(value), ints: Vec::new(), kind: INT_ATTRIBUTE }
    }

    pub fn ints(name: &str, values: &[i64]) -> Self {
        Self { name: name.into(), value: None, ints: values.into(), kind: INTS_ATTRIBUTE }
    }
}

/// Floats with any number of rows.
fn table(name: &str, columns: usize) -> ValueInfo {
    let dimensions = vec![
        Dimension { size: 0, symbol: "rows".into() },
        Dimension { size: columns as i64, symbol: String::new() },
    ];
    let tensor = TensorType { element: FLOAT, shape: Shape { dimensions } };
    ValueInfo { name: name.into(), kind: Type { tensor } }
}

impl Graph {
    pub fn input(&mut self, name: &str, columns: usize) -> String {
        self.inputs.push(table(name, columns));
        name.into()
    }

    pub fn floats(&mut self, shape: &[usize], values: &[f32]) -> String {
        let dims = shape.iter().map(|&size| size as i64).collect();
        self.constant(Constant {
            dims,
            data_type: FLOAT,
            floats: values.into(),
            ..Default::default()
        })
    }

    pub fn ints(&mut self, values: &[i64]) -> String {
        let dims = vec![values.len() as i64];
        self.constant(Constant {
            dims,
            data_type: INT64,
            ints: values.into(),
            ..Default::default()
        })
    }

    fn constant(&mut self, constant: Constant) -> String {
        let name = format!("constant{}", self.initializers.len());
        self.initializers.push(Constant { name: name.clone(), ..constant });
        name
    }

    pub fn apply(
        &mut self,
        operator: &str,
        inputs: &[&str],
        attribute: Option<Attribute>,
    ) -> String {
        let output = format!("{operator}{}", self.nodes.len());
        self.nodes.push(Node {
            inputs: inputs.iter().map(|&input| input.into()).collect(),
            output: output.clone(),
            op_type: operator.into(),
            attributes: attribute.into_iter().collect(),
        });
        output
    }

    /// The file's bytes, with the last value added as the output.
    pub fn finish(mut self, output: &str, columns: usize, description: &str) -> Vec<u8> {
        if let Some(last) = self.nodes.last_mut() {
            last.output = output.into();
        }
        self.outputs.push(table(output, columns));
        let model = Model {
            ir_version: IR_VERSION,
            producer_name: "skyfed".into(),
            doc_string: description.into(),
            graph: Self { name: output.into(), ..self },
            opset_import: OperatorSet { version: OPSET },
        };
        model.encode_to_vec()
    }
}

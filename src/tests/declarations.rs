//! The functions' declarations for other languages, with a type for each parameter and result.
//!
//! A parameter means the same in nearly every function that has it, so types go by name, as `axis`, and the exceptions
//! as `roll.axis`. `web/src/operands.ts` says what each type takes.

use std::fs;

use serde_json::{Value as Json, json};

use crate::engine::{Entry, Operation, Parameter, Role, Value};
use crate::ops::FAMILIES;
use crate::scalar::Scalar;

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/functions.jsonl");

/// Any other operand is an `Operand`, and an attribute whose default is a truth value a `Bool`.
const PARAMETERS: &[(&str, &str)] = &[
    ("Operand", "weights linspace.start linspace.stop logspace.start logspace.stop digitize.bins"),
    ("Values", "values array.x fill_value test_elements searchsorted.v searchsorted_right.v prepend append"),
    (
        "Integers",
        "indices indptr ids labels positions sorter attention.length dynamic_slice.start set_dynamic_slice.start codes \
         bins permutation.x choice.a bincount.x bitwise_and.* bitwise_or.* bitwise_xor.* invert.a left_shift.* \
         right_shift.*",
    ),
    (
        "Int",
        "axis axis1 axis2 N M n k num low high seed count decimals offset length bits group groups order \
         edge_order minlength ignore top_k repeats ddof",
    ),
    (
        "Ints",
        "shape shapes axes s kth source destination shift reps window_shape indices_or_sections size stride padding \
         dilation output_padding flip.axis expand_dims.axis squeeze.axis sliding_window_view.axis roll.axis \
         softmax.axis log_softmax.axis layer_norm.axis rms_norm.axis gradient.axis",
    ),
    ("IntRows", "pad_width tensordot.axes"),
    ("Bound", "start stop step"),
    (
        "Real",
        "rtol atol tol rcond eps base d period scale rate temperature top_p nan posinf neginf cval vector_norm.ord",
    ),
    ("Reals", "q range"),
    ("ValueRows", "constant_values"),
    ("Type", "dtype to"),
    ("Typed", "type from_ arrays_and_dtypes"),
    ("Factors", "lu_and_piv c_and_lower"),
    ("Kinds", "isdtype.kind"),
    ("Text", "subscripts"),
    ("Real | 'fro' | 'nuc'", "ord"),
    ("2 | 3", "dct.type idct.type"),
    ("0 | 1 | 2 | 'N' | 'T' | 'C'", "trans"),
    ("'L' | 'U'", "UPLO"),
    ("'xy' | 'ij'", "indexing"),
    ("'left' | 'right'", "side"),
    ("'stable' | 'quicksort' | 'mergesort' | 'heapsort'", "kind"),
    ("'backward' | 'ortho' | 'forward'", "norm"),
    ("'direct' | 'fft' | 'auto'", "method"),
    ("'nearest' | 'linear' | 'cubic'", "resize.method"),
    ("'full' | 'same' | 'valid'", "convolve.mode"),
    ("'constant' | 'edge' | 'reflect' | 'symmetric' | 'wrap'", "pad.mode"),
    ("'nearest' | 'constant' | 'grid-constant' | 'grid-wrap' | 'mirror' | 'reflect'", "map_coordinates.mode"),
    // `FORMS` has their other values.
    ("'reduced' | 'complete'", "qr.mode"),
    ("true", "compute_uv"),
    ("false", "return_index return_inverse return_counts"),
];

/// Any other function that has one result gives an `Array`, whose type follows from those of its operands. A `Plain`
/// array is of a basic type whatever they are, a `Part` is real, and a `Cast` has the type that was asked for.
const RESULTS: &[(&str, &str)] = &[
    (
        "Plain",
        "equal not_equal less less_equal greater greater_equal logical_and logical_or logical_xor logical_not isnan \
         isinf isfinite signbit isclose allclose isin any all argmin argmax nanargmin nanargmax argsort argpartition \
         searchsorted searchsorted_right digitize count_nonzero flatnonzero argwhere matrix_rank",
    ),
    (
        "Part",
        "abs real imag angle norm matrix_norm vector_norm var std nanvar nanstd eigvalsh svdvals irfft irfft2 irfftn \
         hfft hfft2 hfftn",
    ),
    ("Complex", "complex fft fft2 fftn ifft ifft2 ifftn rfft rfft2 rfftn ihfft ihfft2 ihfftn eigvals"),
    ("Cast", "astype bitcast"),
    ("Array", "repeat unique unique_values bincount"),
    ("Array[]", "split unstack meshgrid broadcast_arrays"),
    ("Plain[]", "nonzero"),
    ("Array | Array[]", "gradient"),
    ("(values: Array, indices: Plain)", "top_k bottom_k"),
    ("(Array, Array)", "histogram"),
    ("(Array, Array, Array)", "histogram2d"),
    ("(Plain, Plain, Plain?)", "quantize"),
    ("(values: Array, counts: Plain)", "unique_counts"),
    ("(values: Array, inverse_indices: Plain)", "unique_inverse"),
    ("(values: Array, indices: Plain, inverse_indices: Plain, counts: Plain)", "unique_all"),
    ("(solution: Array, status: Plain)", "solve_with_status"),
    ("(inverse: Array, status: Plain)", "inv_with_status"),
    ("(factor: Array, status: Plain)", "cholesky_with_status"),
    ("(sign: Array, logabsdet: Part)", "slogdet"),
    ("(lu: Array, piv: Plain)", "lu_factor"),
    ("(Q: Array, R: Array)", "qr"),
    ("(eigenvalues: Part, eigenvectors: Array)", "eigh"),
    ("(eigenvalues: Part, eigenvectors: Array, status: Plain)", "eigh_with_status"),
    ("(eigenvalues: Complex, eigenvectors: Complex)", "eig"),
    ("(U: Array, S: Part, Vh: Array)", "svd"),
    ("(U: Array, S: Part, Vh: Array, status: Plain)", "svd_with_status"),
    ("(solution: Array, residuals: Part, rank: Plain, singular_values: Part)", "lstsq"),
    ("(bits: Real, eps: Real, max: Real, min: Real, smallest_normal: Real, dtype: Type)", "finfo"),
    ("(bits: Real, max: Int, min: Int, dtype: Type)", "iinfo"),
    ("Real", "len float"),
    ("Real[]", "broadcast_shapes"),
    ("Int", "int"),
    ("Int[]", "split_seed"),
    ("Bool", "can_cast isdtype"),
    ("Type", "result_type"),
];

/// Functions that give another result when a parameter has this type.
const FORMS: &[[&str; 4]] = &[
    ["qr", "mode", "'r'", "Array"],
    ["svd", "compute_uv", "false", "Part"],
    ["gradient", "axis", "Int", "Array"],
    ["repeat", "repeats", "Integers", "Array"],
    ["unique", "return_index", "true", "Array[]"],
    ["unique", "return_inverse", "true", "Array[]"],
    ["unique", "return_counts", "true", "Array[]"],
];

/// It waits only in its other form.
const READY: &str = "repeat";

fn look_up(table: &[(&'static str, &str)], key: &str) -> Option<&'static str> {
    table.iter().find(|(_, keys)| keys.split_whitespace().any(|known| known == key)).map(|&(found, _)| found)
}

fn type_of(operation: &Operation, parameter: &Parameter) -> &'static str {
    let (function, name) = (operation.name(), parameter.name());
    let own = [name, "*"].iter().find_map(|name| look_up(PARAMETERS, &format!("{function}.{name}")));
    let is_reduction = operation.signature.parameters.iter().any(|other| other.name() == "keepdims");
    let usual = match (parameter.role, &parameter.default, look_up(PARAMETERS, name)) {
        (Role::Attribute, Some(Value::Number(Scalar::Bool(_))), found) => found.or(Some("Bool")),
        (Role::Attribute, ..) if name == "axis" && is_reduction => Some("Ints"),
        (Role::Attribute, _, found) | (Role::Rest, _, found @ Some(_)) => found,
        (Role::List, ..) => Some("Operands"),
        (_, _, found @ Some("Values" | "Integers" | "Typed" | "Factors")) => found,
        _ => Some("Operand"),
    };
    own.or(usual).unwrap_or_else(|| panic!("`{function}.{name}` has no type in PARAMETERS"))
}

fn declaration(family: &str, operation: &Operation) -> Json {
    let (name, signature) = (operation.name(), &operation.signature);
    let parameter = |(place, parameter): (usize, &Parameter)| {
        let mut declared = json!({ "name": parameter.name(), "type": type_of(operation, parameter) });
        if let Some(default) = &parameter.default {
            declared["default"] = default.to_string().into();
        }
        if parameter.role == Role::Rest {
            declared["goes"] = "repeatedly".into();
        } else if signature.positional.is_some_and(|count| place >= count) {
            declared["goes"] = "by name".into();
        }
        declared
    };
    let has_one = matches!(signature.entry, None | Some(Entry::One(_)));
    let result = look_up(RESULTS, name).or(has_one.then_some("Array"));
    let waits = matches!(signature.entry, Some(Entry::Waiting(_)));
    let forms = FORMS.iter().filter(|[function, ..]| *function == name);
    let form = |[_, parameter, kind, result]: &[&str; 4]| json!({ "parameter": parameter, "type": kind, "result": result, "waits": waits });
    json!({
        "name": name,
        "family": family,
        "aliases": signature.aliases,
        "description": signature.description.split_whitespace().collect::<Vec<_>>().join(" "),
        "parameters": signature.parameters.iter().enumerate().map(parameter).collect::<Vec<_>>(),
        "result": result.unwrap_or_else(|| panic!("`{name}` has no type in RESULTS")),
        "waits": waits && name != READY,
        "forms": forms.map(form).collect::<Vec<_>>(),
    })
}

/// Each with its family.
fn public() -> impl Iterator<Item = (&'static str, Operation)> {
    let all = FAMILIES.iter().flat_map(|&(family, operations)| std::iter::repeat(family).zip(operations()));
    all.filter(|(_, operation)| !operation.signature.is_internal)
}

/// Writes the file anew if it differs, and then fails, so that the change gets read and committed.
#[test]
fn the_manual_declares_every_function() {
    let current: String =
        public().map(|(family, operation)| format!("{}\n", declaration(family, &operation))).collect();
    if fs::read_to_string(PATH).ok().as_ref() != Some(&current) {
        fs::write(PATH, current).unwrap();
        panic!("docs/functions.jsonl was out of date, and has been written anew");
    }
}

#[test]
fn every_type_is_for_something_that_exists() {
    let mut known = Vec::new();
    for (_, operation) in public() {
        let (function, names) = (operation.name(), operation.signature.parameters.iter().map(Parameter::name));
        known.extend(names.chain(["*"]).flat_map(|name| [name.to_owned(), format!("{function}.{name}")]));
        known.push(function.to_owned());
    }
    let keys = PARAMETERS.iter().chain(RESULTS).flat_map(|(_, keys)| keys.split_whitespace());
    assert_eq!(keys.filter(|key| !known.iter().any(|known| known == key)).collect::<Vec<_>>(), [""; 0]);
}

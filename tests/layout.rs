//! Index mapping against closed forms and recorded results. No device is involved.

use std::path::Path;

use gridstride::ndarray::{Array3, NewAxis};
use gridstride::{Index, Layout, s};
use serde_json::Value;

fn len(layout: &Layout) -> usize {
    layout.shape().iter().product()
}

fn addresses(layout: &Layout) -> Vec<usize> {
    (0..len(layout)).map(|i| layout.index_of_index(i).unwrap()).collect()
}

fn dense(shape: &[usize]) -> Layout {
    Layout::dense(shape).unwrap()
}

#[test]
fn dense_layouts_are_row_major() {
    let layout = dense(&[2, 3, 4]);
    assert_eq!(layout.strides(), [12, 4, 1]);
    assert_eq!(layout.indices_map(), [12, 4, 1]);
    assert_eq!(layout.spread(), [1, 1, 1]);
    assert_eq!(layout.offset(), [0, 0, 0]);
    for i in 0..24 {
        let coordinates = [i / 12, i / 4 % 3, i % 4];
        assert_eq!(layout.index_of_index(i), Some(i));
        assert_eq!(layout.indices_of_index(i).unwrap(), coordinates);
        assert_eq!(layout.index_of_indices(&coordinates), Some(i));
    }
    assert_eq!(addresses(&dense(&[])), [0]);
}

#[test]
fn a_slice_keeps_strides_and_records_its_start_and_step() {
    let layout = dense(&[4, 6]).slice(s![1..=2, 1..=4;2]).unwrap();
    assert_eq!(layout.shape(), [2, 2]);
    assert_eq!(layout.strides(), [6, 1]);
    assert_eq!(layout.indices_map(), [2, 1]);
    assert_eq!(layout.spread(), [1, 2]);
    assert_eq!(layout.offset(), [1, 1]);
    assert_eq!(addresses(&layout), [7, 9, 13, 15]);
}

#[test]
fn slices_of_slices_compose() {
    let layout = dense(&[40]).slice(s![2..;3]).unwrap().slice(s![1..=5;2]).unwrap();
    assert_eq!(layout.offset(), [5]);
    assert_eq!(layout.spread(), [6]);
    assert_eq!(addresses(&layout), [5, 11, 17]);
}

#[test]
fn a_dropped_axis_moves_into_the_base() {
    let layout = dense(&[4, 6]).slice(s![2, 1..3]).unwrap();
    assert_eq!(layout.base(), 12);
    assert_eq!(addresses(&layout), [13, 14]);
}

#[test]
fn slices_address_what_ndarray_selects() {
    let own_addresses = Array3::from_shape_fn((5, 6, 7), |(i, j, k)| 42 * i + 7 * j + k);
    for step in [-7, -3, -2, -1, 1, 2, 3, 7] {
        for start in 0..4 {
            let (first, second) = (s![start..;step, -2, NewAxis, ..-1;-step], s![..;-1, .., ..;2]);
            let want = own_addresses.slice(first).slice_move(second);
            let layout = dense(&[5, 6, 7]).slice(first).unwrap().slice(second).unwrap();
            assert_eq!(layout.shape(), want.shape());
            assert_eq!(addresses(&layout), want.iter().copied().collect::<Vec<_>>(), "from {start} by {step}");
        }
    }
}

#[test]
fn ranges_clamp_as_in_python() {
    let of_five = |start, stop, step| addresses(&dense(&[5]).slice(&[Index::Range { start, stop, step }][..]).unwrap());
    assert_eq!(of_five(None, None, -1), [4, 3, 2, 1, 0]);
    assert_eq!(of_five(Some(3), Some(0), -2), [3, 1]);
    assert_eq!(of_five(Some(-100), Some(100), 2), [0, 2, 4]);
    assert_eq!(of_five(Some(100), Some(-100), -3), [4, 1]);
    assert_eq!(of_five(Some(-2), None, 1), [3, 4]);
    assert_eq!(of_five(Some(isize::MIN), Some(isize::MAX), isize::MAX), [0]);
    assert_eq!(of_five(None, None, isize::MIN), [4]);
    assert!(of_five(Some(3), Some(1), 1).is_empty());
    assert!(of_five(Some(-100), None, -1).is_empty());
}

#[test]
fn an_ellipsis_stands_for_the_remaining_axes() {
    let layout = dense(&[2, 3, 4]).slice(&[Index::NewAxis, Index::Ellipsis, Index::At(-1)][..]).unwrap();
    assert_eq!(layout.shape(), [1, 2, 3]);
    assert_eq!(addresses(&layout), [3, 7, 11, 15, 19, 23]);
}

#[test]
fn given_vectors_are_used_as_they_are() {
    let column_major = Layout::from_parts(&[2, 3], &[1, 2], &[3, 1], &[1, 1], &[0, 0]).unwrap();
    assert_eq!(addresses(&column_major), [0, 2, 4, 1, 3, 5]);
    let backwards = Layout::from_parts(&[3], &[2], &[1], &[-2], &[5]).unwrap();
    assert_eq!(addresses(&backwards), [10, 6, 2]);
}

#[test]
fn positions_outside_the_shape_have_no_address() {
    let layout = dense(&[2, 3]);
    assert_eq!(layout.index_of_index(6), None);
    assert_eq!(layout.indices_of_index(6), None);
    assert_eq!(layout.index_of_indices(&[0, 3]), None);
    assert_eq!(layout.index_of_indices(&[1]), None);
    assert_eq!(dense(&[2, 0]).index_of_index(0), None);
}

#[test]
fn impossible_layouts_and_slices_are_errors() {
    assert!(Layout::dense([usize::MAX, 2]).is_err());
    assert!(Layout::from_parts(&[2, 3], &[1], &[3, 1], &[1, 1], &[0, 0]).is_err());
    let zero_step = Index::Range { start: None, stop: None, step: 0 };
    let refused: [&[Index]; 5] =
        [&[Index::At(2)], &[Index::At(-3)], &[Index::At(0); 3], &[Index::Ellipsis; 2], &[zero_step]];
    for indices in refused {
        assert!(dense(&[2, 3]).slice(indices).is_err(), "{indices:?}");
    }
}

fn numbers<T: TryFrom<i64, Error: std::fmt::Debug>>(list: &Value) -> Vec<T> {
    list.as_array().unwrap().iter().map(|number| T::try_from(number.as_i64().unwrap()).unwrap()).collect()
}

/// The five vectors of a slice of a dense array, in Neureka's packed order.
fn slice_config(params: &Value) -> Vec<isize> {
    let ranges = params["ranges"].as_array().unwrap().iter().map(numbers::<isize>);
    let indices: Vec<Index> =
        ranges.map(|r| Index::Range { start: Some(r[0]), stop: Some(r[1]), step: r[2] }).collect();
    let layout = dense(&numbers(&params["shape"])).slice(&indices[..]).unwrap();
    let signed = |vector: &[usize]| vector.iter().map(|&value| value as isize).collect::<Vec<_>>();
    let (shape, indices_map, offset) = (signed(layout.shape()), signed(layout.indices_map()), signed(layout.offset()));
    [&shape, layout.strides(), &indices_map, &offset, layout.spread()].concat()
}

fn storage_indices(params: &Value) -> Vec<usize> {
    let [shape, indices_map, offset] = ["shape", "indices_map", "offset"].map(|name| numbers(&params[name]));
    let [strides, spread] = ["strides", "spread"].map(|name| numbers(&params[name]));
    addresses(&Layout::from_parts(&shape, &strides, &indices_map, &spread, &offset).unwrap())
}

/// Neureka's results are not part of this project, so they are checked where they lie beside it.
#[test]
fn neureka_index_mappings() {
    let shared = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared");
    if !shared.is_dir() {
        return eprintln!("not checked: there is no {}", shared.display());
    }
    let lines = std::fs::read_to_string(shared.join("reference/neureka-layouts-and-optimizers.jsonl")).unwrap();
    let mut checked = 0;
    for case in lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        let (params, want) = (&case["params"], &case["expected"]["data"]);
        match case["op"].as_str().unwrap() {
            "slice_config" => assert_eq!(slice_config(params), numbers::<isize>(want), "{}", case["id"]),
            "storage_indices" => assert_eq!(storage_indices(params), numbers::<usize>(want), "{}", case["id"]),
            _ => continue,
        }
        checked += 1;
    }
    assert!(checked > 0, "the file has no index mappings");
}

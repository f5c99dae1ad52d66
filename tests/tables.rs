//! CSV, TSV and spaced text, as spreadsheets and scripts save them.
#![cfg(all(feature = "io", feature = "cpu"))]

use gridstride::io::{self, Format, ReadOptions};
use gridstride::{Array, DType, Device, Result};

fn read_with(text: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Array> {
    options.decode(&Device::cpu(), text.as_ref(), Format::Csv)
}

fn read(text: impl AsRef<[u8]>) -> Result<Array> {
    read_with(text, &ReadOptions::new())
}

/// Compares texts, in which NaN equals itself.
#[track_caller]
fn assert_holds(array: Result<Array>, shape: &[usize], values: &[f64], context: &str) {
    let array = array.unwrap_or_else(|error| panic!("{context:?}: {error}"));
    let got = array.astype(DType::F64).to_vec::<f64>().unwrap();
    assert_eq!((array.shape(), format!("{got:?}")), (shape, format!("{values:?}")), "{context:?}");
}

#[track_caller]
fn assert_refused(array: Result<Array>, cause: &str) {
    let error = array.expect_err(cause);
    assert!(error.message().contains(cause), "no {cause:?} in: {error}");
}

#[test]
fn variants_read_like_the_clean_file() {
    let values = [1.5, -2.0, 3000.0, 4.0, 0.25, 6.0];
    for text in [
        "1.5,-2,3000\n4,0.25,6\n",
        "a,b,c\n1.5,-2,3000\n4,0.25,6",
        "\u{feff}1.5,-2,3000\r\n4,0.25,6\r\n",
        "a,b,c\r1.5,-2,3000\r4,0.25,6\r",
        "a,b,c\r\r\n1.5,-2,3000\r\r\n4,0.25,6\r\r\n",
        "a;b;c\n1,5;-2;3000\n4;0,25;6\n",
        "a;b;c\n1.5;-2;3000\n4;0.25;6\n",
        "sep=;\n1,5;\u{2212}2;3.000\n4;0,25;6\n",
        "1,5;-2;3\u{a0}000,00\n4;2,5E-01;6\n",
        "a, in m\tb\tc\n1,5\t-2\t3000\n4\t0,25\t6\n",
        "1.5|-2|3000\n4|0.25|6\n",
        "\"a\nin m\",\"b, or \"\"B\"\"\",c\n\"1.5\",\"-2\",\"3,000\"\n\"4\",\"0.25\",\"6\"\n",
        "\"1,5\",-2,3000\n4,\"0,25\",6\n",
        " 1.5 , -2, \"3e3\"\n+4, .25, 6.\n",
        "\n\na,b,c\n\n1.5,-2,3000\n,,\n  \n4,0.25,6\n,,\n\n",
        "Results; first run\n\na,b,c\n1.5,-2,3000\n4,0.25,6\n",
        "Results,,\nYear,2024,\n,,\na,b,c\nm,s,kg\n1.5,-2,3000\n4,0.25,6\n",
        "Results of 2024\n1.5,-2,3000\n4,0.25,6\n",
        "# a,b,c\n1.5,-2,3000\n# recalibrated, 2\n4,0.25,6\n",
        "a,b,c,\n1.5,-2,3000,\n4,0.25,6,\n",
        ",,,,\n,a,b,c,\n,1.5,-2,3000,\n,4,0.25,6,\n",
        ",a,b,c\n0,1.5,-2,3000\n1,4,0.25,6\n",
        ",0,1,2\n0,1.5,-2,3000\n1,4,0.25,6\n",
        "\"\",\"a\",\"b\",\"c\"\n\"1\",1.5,-2,3000\n\"2\",4,0.25,6\n",
        "EU,NA,inf\n1.5,-2,3000\n4,0.25,6\n",
        "id,a,b\n,m,s\n1.5,-2,3000\n4,0.25,6\n",
        "1.5e+00 -2.0e+00 3.0e+03\n4.0e+00 2.5e-01 6.0e+00\n",
        "# run 1, at 20 C\n# a b c\n1.5 -2 3000\n4 0.25 6\n# the end\n",
        "    a     b     c\r\n 1.50 -2.00  3000 \r\n\r\n 4.00  0.25     6 \r\n",
        "\"a in m\" b c\n1.5 -2\t3000\n4 \t 0.25 6\n",
        "1,5 -2 3000\n4 0,25 6\n",
        "Run 1\na\tb\tc\n1.5\t-2\t3 000\n4\t0.25\t6\n",
    ] {
        assert_holds(read(text), &[2, 3], &values, text);
        assert_eq!(read(text).unwrap().dtype(), DType::F32);
    }
    let utf16: Vec<u8> = "\u{feff}1.5\t-2\t3000\r\n4\t0.25\t6\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_holds(read(utf16), &[2, 3], &values, "UTF-16");
    assert_holds(read(b"\xb0C;\xb5m;c\n1,5;-2;3000\n4;0,25;6\n"), &[2, 3], &values, "Windows-1252");
}

#[test]
fn missing_values_are_nan() {
    let nan = f64::NAN;
    assert_holds(read(",2,\n#N/A,NA,-inf\n"), &[2, 3], &[nan, 2.0, nan, nan, nan, f64::NEG_INFINITY], "marks");
    assert_holds(read("a,b,c\n1,TRUE,\n2,false,\n"), &[2, 3], &[1.0, 1.0, nan, 2.0, 0.0, nan], "a named empty column");
    assert_holds(read("a\n1\n\"\"\n3\n\n"), &[3], &[1.0, nan, 3.0], "one column from pandas");
}

#[test]
fn a_single_column_is_a_vector_and_a_single_row_is_not() {
    assert_holds(read("height\n1.5\n2\n"), &[2], &[1.5, 2.0], "column");
    assert_holds(read("height\n\"1,5\"\n2\n"), &[2], &[1.5, 2.0], "quoted");
    assert_holds(read("1,5\n"), &[1, 2], &[1.0, 5.0], "row");
    assert_holds(io::decode(&Device::cpu(), b"1,5\n2,5\n", Format::Tsv), &[2], &[1.5, 2.5], "TSV");
}

#[test]
fn flaws_are_refused_with_their_place() {
    let too_large = read_with("1,2\n3,1e300\n", &ReadOptions::new().dtype(DType::F32));
    assert_refused(too_large, "row 2, column 2: 1e300 does not fit in float32");
    for (text, cause) in [
        ("", "no row of numbers"),
        ("a,b\n", "no row of numbers"),
        ("a,b\r\n\r\n1,2\r\n3,x\r\n", "row 4, column 2: `x` is not a number"),
        ("a,b\n1,2O\n3,4\n", "row 2, column 2: `2O` is not a number"),
        ("1,2O\n3,4\n", "row 1, column 2: `2O` is not a number"),
        ("a\n<0.1\n3\n", "row 2, column 1"),
        ("a,b\n#DIV/0!,#REF!\n3,4\n", "row 2, column 1"),
        ("255 128 100\n", "could be several numbers"),
        ("1O\n3\n", "row 1, column 1"),
        ("length,kind\n5.1,setosa\n4.9,setosa\n", "row 2, column 2: `setosa`"),
        ("1,2\n3,4\nTotal,6\n", "row 3, column 1"),
        ("1,2\n5%,4\n", "row 2, column 1"),
        ("1,2,3\n4,5", "row 1 has 3 cells, but row 2 has 2"),
        ("1,2\n3,4,5\n", "but row 2 has 3"),
        ("a,b\n1,5,2,5\n", "row 1 has 2 names, but row 2 has 4 cells"),
        ("1,5;2\n3;4.5\n", "row 2, column 2: `4.5` has another decimal mark"),
        ("1,2\n3,4.0 5.0\n", "the same separator"),
        ("1.0 2.0\n3.0\n", "every row needs as many cells"),
        ("1.0 2.0\n3.0 4.0\n5.0\n", "row 1 has 2 cells, but row 3 has 1"),
        ("1.0 2.0\n3.0 x\n", "row 2, column 2: `x` is not a number"),
        ("1 250\n980\n", "could be several numbers"),
        (" a b\n0 1.5 2.5\n1 3.5 4.5\n", "row 1 has 2 names, but row 2 has 3 cells"),
        ("1,\"2\n3,4\n", "row 1, column 2"),
        ("1,99999999999999999999\n", "too large for int64"),
    ] {
        assert_refused(read(text), cause);
    }
}

#[test]
fn an_option_settles_each_doubt() {
    let (mark, skip) = (|mark| ReadOptions::new().decimal(mark), |count| ReadOptions::new().skip_rows(count));
    type Case = (&'static str, &'static str, ReadOptions, &'static [usize], &'static [f64]);
    let cases: [Case; 11] = [
        ("2;1.250\n", "row 1, column 2: `1.250` could", mark(','), &[1, 2], &[2.0, 1250.0]),
        ("2;1.250\n", "decimal mark", mark('.'), &[1, 2], &[2.0, 1.25]),
        ("2,\"1,250\"\n", "row 1, column 2: `1,250` could", mark('.'), &[1, 2], &[2.0, 1250.0]),
        ("height\n1,5\n2,25\n", "columns or decimals", mark(','), &[2], &[1.5, 2.25]),
        ("Title\n1,5\n2,25\n", "columns or decimals", mark('.'), &[2, 2], &[1.0, 5.0, 2.0, 25.0]),
        ("0,1,2\n0.5,1,2\n", "row 1 counts from 0", skip(1), &[1, 3], &[0.5, 1.0, 2.0]),
        ("0,1,2,3\n7,0,0,1\n", "row 1 counts from 0", skip(1), &[1, 4], &[7.0, 0.0, 0.0, 1.0]),
        ("a,b\n?,?\n1,2\n", "row 2", skip(2), &[1, 2], &[1.0, 2.0]),
        ("0,1,2\n0.5,1,2\n", "rows to skip", skip(0), &[2, 3], &[0.0, 1.0, 2.0, 0.5, 1.0, 2.0]),
        ("id,2024\n1,2\n", "rows to skip", skip(1), &[1, 2], &[1.0, 2.0]),
        ("1\n\n3\n", "row 2, column 1: a gap", skip(0), &[2], &[1.0, 3.0]),
    ];
    for (text, cause, options, shape, values) in cases {
        assert_refused(read(text), cause);
        assert_holds(read_with(text, &options), shape, values, text);
    }
    assert_refused(read_with("1\n", &mark(';')), "decimal mark must be");
}

/// The texts are those of pandas' `to_csv`.
#[test]
fn numbered_names_are_not_taken_for_data() {
    for text in [
        include_str!("data/files/pandas_default_header.csv"),
        "0,1\n2.0,3.0\n",
        "0,1\n1e-05,2e-05\n",
        "0,1\n2,\n3,4.5\n",
        "0,1,2\n3,4,5\n6,7,8.5\n",
        "0,1\nTrue,False\n",
        "0;1\n1,5;2,5\n",
        "0 1\n1.5 2.5\n",
        ",0,1\n3,1,2\n7,3,4\n",
        ",0\n3,1.5\n7,2.5\n",
    ] {
        assert_refused(read(text), "row 1 counts from 0, and could be a header or data");
    }
    assert_refused(read("# my data\n0,1\n1.5,2.5\n"), "row 2 counts from 0");
    assert_refused(read(",2023,2024\n0,1.5,2.5\n1,3.5,4.5\n"), "row 1 is above an index");
    for (text, shape, values) in [
        ("0,1\n5,NA\n", &[2, 2][..], &[0.0, 1.0, 5.0, f64::NAN][..]),
        ("0.0,1.0\n1.5,2.5\n", &[2, 2], &[0.0, 1.0, 1.5, 2.5]),
        ("x,y\n0,1\n1.5,2.5\n", &[2, 2], &[0.0, 1.0, 1.5, 2.5]),
        ("# x,y\n0,1\n1.5,2.5\n", &[2, 2], &[0.0, 1.0, 1.5, 2.5]),
        ("# x y\n0 1\n1.5 2.5\n", &[2, 2], &[0.0, 1.0, 1.5, 2.5]),
        ("0\n0.5\n1.5\n", &[3], &[0.0, 0.5, 1.5]),
        ("0\nnan\n", &[2], &[0.0, f64::NAN]),
    ] {
        assert_holds(read(text), shape, values, text);
    }
}

#[test]
fn an_index_without_a_name_is_not_taken_for_data() {
    let filtered = include_str!("data/files/pandas_filtered.csv");
    for (text, place) in [
        (filtered, "row 1, column 1"),
        (",a,b\n1,1.5,2.5\n0,3.5,4.5\n", "row 1, column 1"),
        (",a,b\n0.25,1.5,2.5\n0.5,3.5,4.5\n", "row 1, column 1"),
        (",,a,b\n0,4,1.5,2.5\n1,4,3.5,4.5\n", "row 1, column 2"),
        ("Results\n\n\"\",\"a\",\"b\"\n\"3\",1.5,2.5\n\"7\",3.5,4.5\n", "row 3, column 1"),
    ] {
        assert_refused(read(text), &format!("{place}: a column without a name could be an index or data"));
        assert_holds(read_with(text, &ReadOptions::new().columns(["a", "b"])), &[2, 2], &[1.5, 2.5, 3.5, 4.5], text);
    }
    let kept = read_with(filtered, &ReadOptions::new().skip_rows(1));
    assert_holds(kept, &[2, 3], &[3.0, 1.5, 2.5, 7.0, 3.5, 4.5], "kept");
    assert_holds(read(",a\n3,1\n,2\n"), &[2, 2], &[3.0, 1.0, f64::NAN, 2.0], "an index has no gaps");
}

#[test]
fn spaced_columns_and_names_in_comments_are_chosen_by_name() {
    let by_name = ReadOptions::new().columns(["b", "a"]);
    for text in [
        "# a b\n1.0e+00 2.5e+02\n3.0e+00 4.0e+02\n# end\n",
        "# a b\n1 250\n3 400\n",
        "a b\n1 250\n3 400\n",
        "# a, b\n1.0 250\n3.0 400\n",
        "# a,b\n1,250\n3,400\n",
        "# a b\n1\t250\n3\t400\n",
        "# b is in mm\n# a b\n# m mm\n1.0 250\n3.0 400\n",
        "kind a b\nnut 1 250\n\"hex bolt\" 3 400\n",
        "day,a,b\n2024 01 05,1,250\n2024 01 06,3,400\n",
    ] {
        assert_holds(read_with(text, &by_name), &[2, 2], &[250.0, 1.0, 400.0, 3.0], text);
    }
    assert_refused(read("date,count\n2020 01 01,5\n2020 01 02,6\n"), "2020 01 01");
    assert_holds(read("# a b\n1 250\n3 400\n"), &[2, 2], &[1.0, 250.0, 3.0, 400.0], "names settle it");
    let grouped = read_with("# a b\n1 250\n3 400\n", &ReadOptions::new().decimal('.'));
    assert_holds(grouped, &[2], &[1250.0, 3400.0], "so does the mark");
    assert_holds(read_with("# a\n1\n2\n", &ReadOptions::new().columns(["a"])), &[2], &[1.0, 2.0], "one column");
    assert_refused(read_with("# a b\n1 2 3\n", &by_name), "row 1 has 2 names, but row 2 has 3 cells");
    assert_refused(read_with("1 2\n# a b\n3 4\n", &by_name), "no column is named");
}

#[test]
fn an_option_widens_what_float32_would_blur() {
    let (julian, widen) = (include_str!("data/files/julian_dates.csv"), ReadOptions::new().widen(true));
    assert_eq!(read(julian).unwrap().to_vec::<f32>().unwrap(), [2_460_310.5; 3]);
    assert_holds(read_with(julian, &widen), &[3], &[2_460_310.51, 2_460_310.55, 2_460_310.59], "widened");
    assert_eq!(read_with(julian, &widen.clone().dtype(DType::F32)).unwrap().dtype(), DType::F32);
    // Steps of float32 are 0.25 here, so 2460310.6 moves by 0.1.
    for (text, dtype) in [
        ("2460310.6\n2460400\n", DType::F64),
        ("2460310.6\n2460420\n", DType::F32),
        ("-2460310.6,0\n-2460311,1e6\nnan,0\n-inf,0\n,0\n", DType::F64),
        ("2460310.6,1\n2460310.6,2\n", DType::F32),
        ("2460310.25\n2460310.5\n", DType::F32),
        ("16777217\n16777218\n", DType::I32),
    ] {
        assert_eq!(read_with(text, &widen).unwrap().dtype(), dtype, "{text}");
    }
}

#[test]
fn columns_are_chosen_by_name() {
    let text = "Flowers\nkind;length;found;width;note;note\nsetosa;5,1;1.5;3;;\n\n\"a; b\";4,5;2.5.24;;dry;\n";
    let read = |names: &[&str]| read_with(text, &ReadOptions::new().columns(names.iter().copied()));
    assert_holds(read(&["width", "length"]), &[2, 2], &[3.0, 5.1_f32.into(), f64::NAN, 4.5], "two");
    assert_holds(read(&["width"]), &[2], &[3.0, f64::NAN], "one");
    assert_refused(read(&["width", "kind"]), "row 3, column 1: `setosa`");
    assert_refused(read(&["width", "height"]), "row 2 has no column named `height`");
    assert_refused(read(&["height"]), "no column is named `height`");
    assert_refused(read(&["note"]), "several columns");
    let below_units = ReadOptions::new().columns(["b"]).skip_rows(2);
    assert_holds(read_with("a,b\nm,s\n1,2\n", &below_units), &[1], &[2.0], "units");
}

#[test]
fn no_row_is_swallowed() {
    let (by_name, skip) = (ReadOptions::new().columns(["v"]), |count| ReadOptions::new().skip_rows(count));
    for text in [
        "name,v\n\"Bob,1\nAl,2\n\"Cy,3\n",
        "v,note\n1,\"open\n2,b\n3,c\n",
        "v,note\n1,\"\n2,\"\n3,c\n",
        "name,v\n\"Bob,1\nAl\",2\nCy,3\n",
    ] {
        assert_refused(read_with(text, &by_name), "a stray quote");
    }
    assert_refused(read("1,2\n# was,\"3\n4,5\n"), "row 2, column 2: a stray quote");
    let notes = "v,note\n1,\"two, \"\"short\"\"\nlines, 2\" \n2,5\" bolt\n";
    assert_holds(read_with(notes, &by_name), &[2], &[1.0, 2.0], notes);

    for (text, row) in [("part,v\nnut,1\n# 8 bolt,2\n", 3), ("part,v\n# 8 bolt,1\nnut,2\n", 2)] {
        assert_refused(read_with(text, &by_name), &format!("row {row} could be a comment or data"));
        assert_holds(read_with(text, &skip(1).columns(["v"])), &[2], &[1.0, 2.0], text);
    }
    for text in ["part,v\nnut,1\n# checked\n\"# 8 bolt\",2\n", "id,v\n7,1\n# 8,5\n9,2\n"] {
        assert_holds(read_with(text, &by_name), &[2], &[1.0, 2.0], text);
    }

    for (text, row) in [("v\n\n1\n2\n", 2), ("\n1\n2\n", 1), ("\"v\nin m\"\n \n1\n2\n", 3)] {
        assert_refused(read(text), &format!("row {row}, column 1: a gap"));
        assert_holds(read_with(text, &skip(row)), &[2], &[1.0, 2.0], text);
    }
    assert_refused(read_with("v\n\n1\n2\n", &by_name), "row 2, column 1: a gap");
    assert_holds(read("Title\n\nv\n# in m\n1\n# again\n2\n\n"), &[2], &[1.0, 2.0], "comments are no gaps");
}

#[test]
fn integers_are_never_rounded_unasked() {
    for (text, dtype, values) in [
        ("16777216,1", DType::F32, [16_777_216.0, 1.0]),
        ("16777217,1", DType::I32, [16_777_217.0, 1.0]),
        ("1.677721700000000000e+07,1.0", DType::I32, [16_777_217.0, 1.0]),
        ("1700000000001,1", DType::I64, [1_700_000_000_001.0, 1.0]),
        ("1e-60,1", DType::F64, [1e-60, 1.0]),
        ("1e300,0.1", DType::F64, [1e300, 0.1]),
        ("123456790.0,0.1", DType::F64, [123_456_790.0, 0.1]),
        ("3e12,1", DType::F32, [3e12_f32.into(), 1.0]),
    ] {
        assert_eq!(read(text).unwrap().dtype(), dtype, "{text}");
        assert_holds(read(text), &[1, 2], &values, text);
    }
    assert_eq!(read("9007199254740993").unwrap().item::<i64>().unwrap(), 9_007_199_254_740_993);
    assert_refused(read("0.5,9007199254740993"), "row 1, column 2: 9007199254740993");

    let read_as = |text, dtype| read_with(text, &ReadOptions::new().dtype(dtype));
    assert_holds(read_as("16777217", DType::F32), &[1], &[16_777_216.0], "asked for");
    assert_refused(read_as("a,b\n1,256\n", DType::U8), "row 2, column 2: 256 does not fit in uint8");
    assert_refused(read_as("1,2.5\n", DType::I32), "row 1, column 2: 2.5 does not fit");
    assert_refused(read_as("1,,3\n", DType::I32), "row 1, column 2: NaN does not fit");
}

#[test]
fn written_tables_read_back_with_the_same_bits() {
    let device = Device::cpu();
    let finite = (0..3000_u32).map(|i| f32::from_bits(i.wrapping_mul(0x9e37_79b9))).filter(|value| value.is_finite());
    let special = [0.0, 1.0, 2.0, -0.0, 1.125, f32::INFINITY, f32::NAN, 123_456_792.0, f32::MAX];
    let values: Vec<f32> = special.into_iter().chain(finite).take(2700).collect();
    for format in [Format::Csv, Format::Tsv] {
        let bytes = io::encode(&Array::from_slice(&device, [900, 3], &values), format).unwrap();
        let back = io::decode(&device, &bytes, format).unwrap().to_vec::<f32>().unwrap();
        assert!(back.iter().map(|value| value.to_bits()).eq(values.iter().map(|value| value.to_bits())));
    }
    for shape in [&[2, 2, 2][..], &[0, 3], &[0]] {
        let error = io::encode(&Array::zeros(&device, shape, DType::F32), Format::Csv).unwrap_err();
        assert!(error.message().contains(&format!("{shape:?}")), "{error}");
    }
}

#[test]
fn no_short_text_panics() {
    let pieces = ["1", "0", ",", ";", ".", "\"", "\n", "a", "-", "\u{feff}", " ", "#"];
    let device = Device::cpu();
    for code in 0..pieces.len().pow(4) {
        let text: String = (0..4).map(|place| pieces[code / pieces.len().pow(place) % pieces.len()]).collect();
        if let Ok(array) = io::decode(&device, text.as_bytes(), Format::Csv) {
            assert!((1..=4).contains(&array.len()), "{text:?}");
        }
    }
}

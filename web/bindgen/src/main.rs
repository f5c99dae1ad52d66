//! `bindgen WASM FOLDER` does what `wasm-bindgen --target web --remove-name-section WASM --out-dir FOLDER` does, and
//! orders the module's functions for compression.

mod order;

use std::error::Error;
use std::fs;
use std::path::PathBuf;

use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let [wasm, folder] = &arguments[..] else { return Err("usage: bindgen WASM FOLDER".into()) };
    let mut bindgen = Bindgen::new();
    bindgen.input_path(wasm).web(true)?.typescript(true).omit_default_module_path(false);
    bindgen.remove_name_section(true).remove_producers_section(true).generate(folder)?;
    let module = folder.join(format!("{}_bg.wasm", bindgen.stem()?));
    Ok(fs::write(&module, order::reordered(&fs::read(&module)?)?)?)
}

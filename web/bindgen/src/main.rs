//! `bindgen WASM FOLDER` does what `wasm-bindgen --target web --remove-name-section WASM --out-dir FOLDER` does, and
//! rewrites the module so that it compresses better.

mod order;
mod regular;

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
    let stem = bindgen.stem()?;
    let [module, glue] = ["_bg.wasm", ".js"].map(|ending| folder.join(format!("{stem}{ending}")));
    let (regular, imports) = regular::regularised(&fs::read(&module)?)?;
    let mut script = fs::read_to_string(&glue)?;
    for (place, name) in imports.iter().enumerate() {
        let key = format!(" {name}: ");
        if script.matches(&key).count() != 1 {
            return Err(format!("the script does not provide {name} in one place").into());
        }
        script = script.replace(&key, &format!(" {}: ", regular::short_name(place)));
    }
    fs::write(glue, script)?;
    Ok(fs::write(module, order::reordered(&regular)?)?)
}

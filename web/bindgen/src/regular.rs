//! Makes functions more alike, and so their download smaller, without changing what they compute.

use std::cmp::Reverse;
use std::convert::Infallible;

use wasm_encoder::reencode::{Error, Reencode};
use wasm_encoder::{CodeSection, ImportSection, MemArg, Module};
use wasmparser::{FuncType, FunctionBody, ImportSectionReader, Operator, Parser, Payload, ValType};

/// The instructions from which on it pays to move all of a function's parameters.
const LONG: usize = 200;

/// Also gives the old names of the imports, whose new ones are `short_name` of their places.
pub fn regularised(wasm: &[u8]) -> Result<(Vec<u8>, Vec<String>), Error> {
    let (mut types, mut parameters) = (Vec::<FuncType>::new(), Vec::new());
    for payload in Parser::new(0).parse_all(wasm) {
        match payload? {
            Payload::TypeSection(section) => types = section.into_iter_err_on_gc_types().collect::<Result<_, _>>()?,
            Payload::FunctionSection(section) => {
                for ty in section {
                    parameters.push(types[ty? as usize].params().to_vec());
                }
            }
            _ => {}
        }
    }
    let mut module = Module::new();
    let mut rewriting = Rewriting { parameters, imports: Vec::new() };
    rewriting.parse_core_module(&mut module, Parser::new(0), wasm)?;
    Ok((module.finish(), rewriting.imports))
}

pub fn short_name(place: usize) -> String {
    format!("i{place}")
}

struct Rewriting {
    /// Those of each function.
    parameters: Vec<Vec<ValType>>,
    imports: Vec<String>,
}

impl Reencode for Rewriting {
    type Error = Infallible;

    /// Their names end in hashes, which do not compress.
    fn parse_import_section(&mut self, new: &mut ImportSection, old: ImportSectionReader) -> Result<(), Error> {
        for import in old.into_imports() {
            let import = import?;
            new.import(import.module, &short_name(self.imports.len()), self.entity_type(import.ty)?);
            self.imports.push(import.name.into());
        }
        Ok(())
    }

    /// An alignment is only a hint.
    fn mem_arg(&mut self, place: wasmparser::MemArg) -> Result<MemArg, Error> {
        Ok(MemArg { offset: place.offset, align: 0, memory_index: place.memory })
    }

    fn parse_function_body(&mut self, code: &mut CodeSection, body: FunctionBody) -> Result<(), Error> {
        let mut operators = body.get_operators_reader()?.into_iter().collect::<Result<Vec<_>, _>>()?;
        let mut types = self.parameters[code.len() as usize].clone();
        let parameters = types.len();
        for group in body.get_locals_reader()? {
            let (count, ty) = group?;
            types.extend(vec![ty; count as usize]);
        }
        renumber_locals(&mut operators, &types, parameters);
        let mut function = self.new_function_with_parsed_locals(&body)?;
        for operator in operators {
            function.instruction(&self.instruction(operator)?);
        }
        code.function(&function);
        Ok(())
    }
}

fn local<'a>(operator: &'a mut Operator) -> Option<&'a mut u32> {
    use Operator::{LocalGet, LocalSet, LocalTee};

    if let LocalGet { local_index } | LocalSet { local_index } | LocalTee { local_index } = operator {
        return Some(local_index);
    }
    None
}

/// Gives the most used locals the lowest numbers of their type, and the lowest of all to the pointer to the stack frame.
fn renumber_locals(operators: &mut Vec<Operator>, types: &[ValType], parameters: usize) {
    use Operator::{GlobalGet, I32Const, I32Sub, LocalGet, LocalSet, LocalTee};

    let mut uses = vec![0; types.len()];
    operators.iter_mut().filter_map(local).for_each(|index| uses[*index as usize] += 1);
    // A local that takes a parameter's place does not start as 0. LLVM, which makes such frames, never counts on that.
    let mut movable = 0;
    if let [GlobalGet { .. }, I32Const { .. }, I32Sub, LocalTee { local_index }, ..] = operators[..] {
        uses[local_index as usize] = usize::MAX;
        movable = if operators.len() < LONG { 1 } else { parameters };
    }
    let mut numbers: Vec<_> = (0..types.len() as u32).collect();
    for ty in [ValType::I32, ValType::I64, ValType::F32, ValType::F64, ValType::V128] {
        let is_free = |&place: &usize| types[place] == ty && !(movable..parameters).contains(&place);
        let places: Vec<_> = (0..types.len()).filter(is_free).collect();
        let mut ranked = places.clone();
        ranked.sort_by_key(|&place| Reverse(uses[place]));
        ranked.into_iter().zip(places).for_each(|(old, new)| numbers[old] = new as u32);
    }
    operators.iter_mut().filter_map(local).for_each(|index| *index = numbers[*index as usize]);
    let moves = (0..).zip(numbers).take(parameters).filter(|(old, new)| old != new).collect::<Vec<_>>();
    let sets = moves.iter().rev().map(|&(_, local_index)| LocalSet { local_index });
    operators.splice(..0, moves.iter().map(|&(local_index, _)| LocalGet { local_index }).chain(sets));
}

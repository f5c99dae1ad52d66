//! A function's variables and statements.

use naga::valid::FunctionInfo;
use naga::{AddressSpace, AtomicFunction, Barrier, Block, Expression, Function, FunctionArgument, Handle};
use naga::{Scalar, Statement, SwitchValue, TypeInner};

use super::expressions::Meaning;
use super::places::Place;
use super::types::Value;
use super::{Result, Writer, identifier};

pub(super) struct Body<'w, 'a> {
    pub writer: &'w mut Writer<'a>,
    pub function: &'a Function,
    pub info: &'a FunctionInfo,
    pub arguments: Vec<Meaning>,
    pub locals: Vec<Place>,
    /// For each expression that has been evaluated.
    pub meanings: Vec<Option<Meaning>>,
    text: String,
    depth: usize,
    fresh_names: usize,
    /// For each loop around the present statement, the label of its `continuing` block, once something jumps there.
    loops: Vec<Option<String>>,
}

impl<'w, 'a> Body<'w, 'a> {
    pub fn new(writer: &'w mut Writer<'a>, function: &'a Function, info: &'a FunctionInfo) -> Self {
        let (arguments, locals, text, loops) = Default::default();
        let meanings = vec![None; function.expressions.len()];
        Self { writer, function, info, arguments, locals, meanings, text, depth: 1, fresh_names: 0, loops }
    }

    /// Takes the next argument, and declares it as a parameter.
    pub fn parameter(&mut self, place: usize, argument: &FunctionArgument) -> Result<String> {
        let name = identifier("a", place, argument.name.as_deref());
        match self.writer.ir.types[argument.ty].inner {
            TypeInner::Pointer { base, space: AddressSpace::Function | AddressSpace::Private } => {
                let ty = self.writer.declared(base)?;
                let declaration = format!("{}* const {name}", self.writer.name_of(&ty)?);
                self.arguments.push(Meaning::Place(Place::variable(ty, "private", format!("(*{name})"))));
                Ok(declaration)
            }
            _ => {
                let ty = self.writer.declared(argument.ty)?;
                self.writer.reserve(&ty)?;
                let declaration = format!("const {} {name}", self.writer.name_of(&ty)?);
                self.arguments.push(Meaning::Value(Value::new(ty, name)));
                Ok(declaration)
            }
        }
    }

    /// Takes the next argument of an entry point, which has this value.
    pub fn argument(&mut self, name: String, value: &Value) -> Result<()> {
        let kept = self.keep(name, value)?;
        self.arguments.push(Meaning::Value(kept));
        Ok(())
    }

    pub fn write(mut self, statements: &Block) -> Result<String> {
        let function = self.function;
        for (handle, local) in function.local_variables.iter() {
            self.writer.locate(function.local_variables.get_span(handle));
            let initial = match local.init {
                Some(init) => self.writer.constant(&function.expressions, init)?,
                None => self.writer.zero(&self.writer.declared(local.ty)?)?,
            };
            let place = self.variable(&identifier("l", handle.index(), local.name.as_deref()), &initial)?;
            self.locals.push(place);
        }
        self.block(statements)?;
        // A loop that its bound ends leads here.
        if let Some(result) = &function.result
            && !matches!(statements.last(), Some(Statement::Return { .. }))
        {
            let zero = self.writer.zero(&self.writer.declared(result.ty)?)?;
            self.line(&format!("return {};", zero.whole()));
        }
        Ok(self.text)
    }

    pub fn line(&mut self, line: &str) {
        self.text.extend(std::iter::repeat_n("    ", self.depth).chain([line, "\n"]));
    }

    pub fn braces(&mut self, head: &str, inside: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.line(&format!("{head}{{"));
        self.depth += 1;
        inside(self)?;
        self.depth -= 1;
        self.line("}");
        Ok(())
    }

    pub fn fresh_name(&mut self) -> String {
        self.fresh_names += 1;
        identifier("w", self.fresh_names, None)
    }

    pub fn variable(&mut self, name: &str, initial: &Value) -> Result<Place> {
        self.writer.reserve(&initial.ty)?;
        let declared = self.writer.name_of(&initial.ty)?;
        self.line(&format!("{declared} {name} = {};", initial.whole()));
        Ok(Place::variable(initial.ty.clone(), "private", name.into()))
    }

    /// Evaluates an expression here, once.
    pub fn keep(&mut self, name: String, value: &Value) -> Result<Value> {
        self.variable(&name, value)?;
        Ok(Value::new(value.ty.clone(), name))
    }

    fn block(&mut self, block: &Block) -> Result<()> {
        block.span_iter().try_for_each(|(statement, &span)| {
            self.writer.locate(span);
            self.statement(statement)
        })
    }

    fn statement(&mut self, statement: &Statement) -> Result<()> {
        match *statement {
            Statement::Emit(ref expressions) => expressions.clone().try_for_each(|handle| self.emit(handle))?,
            Statement::Block(ref block) => self.braces("", |body| body.block(block))?,
            Statement::If { condition, ref accept, ref reject } => {
                let condition = self.value(condition)?.whole();
                if accept.is_empty() {
                    return self.braces(&format!("if (!{condition}) "), |body| body.block(reject));
                }
                self.braces(&format!("if ({condition}) "), |body| body.block(accept))?;
                if !reject.is_empty() {
                    self.braces("else ", |body| body.block(reject))?;
                }
            }
            Statement::Switch { selector, ref cases } => {
                let head = format!("switch ({}) ", self.value(selector)?.whole());
                self.braces(&head, |body| cases.iter().try_for_each(|case| body.case(case)))?;
            }
            Statement::Loop { ref body, ref continuing, break_if } => self.repeat(body, continuing, break_if)?,
            Statement::Break => self.line("break;"),
            Statement::Continue => {
                let fresh = self.fresh_name();
                let label = self.loops.last_mut().map(|label| label.get_or_insert(fresh).clone());
                self.line(&format!("goto {};", label.unwrap_or_default()));
            }
            Statement::Return { value: None } => self.line("return;"),
            Statement::Return { value: Some(value) } => {
                let value = self.value(value)?.whole();
                self.line(&format!("return {value};"));
            }
            Statement::ControlBarrier(barrier) => self.barrier(barrier)?,
            Statement::Store { pointer, value } => {
                let (place, value) = (self.place(pointer)?, self.value(value)?);
                if self.is_atomic(pointer) { self.atomic_store(&place, &value) } else { self.store(&place, &value) }?;
            }
            Statement::Atomic { pointer, fun, value, result } => {
                let compared = if let AtomicFunction::Exchange { compare } = fun { compare } else { None };
                let operands = compared.into_iter().chain([value]).map(|operand| self.value(operand));
                let operands = operands.collect::<Result<Vec<_>>>()?;
                let mut old = self.atomic(&self.place(pointer)?, fun, &operands)?;
                let Some(result) = result else { return Ok(()) };
                if compared.is_some() {
                    let exchanged = format!("({} == {})", old.whole(), operands[0].whole());
                    let parts = [old, Value::of_lanes(Scalar::BOOL, vec![exchanged])];
                    old = self.writer.compose(&self.type_of(result)?, &parts)?;
                }
                self.meanings[result.index()] = Some(Meaning::Value(old));
            }
            Statement::WorkGroupUniformLoad { pointer, result } => {
                self.barrier(Barrier::WORK_GROUP)?;
                let loaded = self.load(&self.place(pointer)?, self.name(result))?;
                self.meanings[result.index()] = Some(Meaning::Value(loaded));
                self.barrier(Barrier::WORK_GROUP)?;
            }
            Statement::Call { function, ref arguments, result } => self.call(function, arguments, result)?,
            Statement::SubgroupBallot { .. }
            | Statement::SubgroupGather { .. }
            | Statement::SubgroupCollectiveOperation { .. }
            | Statement::SubgroupBallotFindBit { .. } => return self.writer.unsupported("the functions of subgroups"),
            _ => return self.writer.unsupported("this statement"),
        }
        Ok(())
    }

    fn case(&mut self, case: &naga::SwitchCase) -> Result<()> {
        let label = match case.value {
            SwitchValue::I32(value) => format!("case {}: ", self.writer.literal(naga::Literal::I32(value))?.whole()),
            SwitchValue::U32(value) => format!("case {value}u: "),
            SwitchValue::Default => "default: ".into(),
        };
        self.braces(&label, |body| {
            body.block(&case.body)?;
            if !case.fall_through {
                body.line("break;");
            }
            Ok(())
        })
    }

    /// The `continuing` block shares the braces of the body, whose values it may use.
    fn repeat(&mut self, block: &Block, continuing: &Block, break_if: Option<Handle<Expression>>) -> Result<()> {
        let head = match self.writer.options.checked.then(|| self.fresh_name()) {
            // A compiler may take a loop that never ends for code that never runs, and drop the checks around it.
            Some(left) => format!("for (ulong {left} = ULONG_MAX; {left} != 0; {left}--) "),
            None => "for (;;) ".into(),
        };
        self.braces(&head, |body| {
            body.loops.push(None);
            body.block(block)?;
            if let Some(label) = body.loops.pop().flatten() {
                body.line(&format!("{label}:;"));
            }
            body.block(continuing)?;
            if let Some(condition) = break_if {
                let condition = body.value(condition)?.whole();
                body.line(&format!("if ({condition}) break;"));
            }
            Ok(())
        })
    }

    fn barrier(&mut self, barrier: Barrier) -> Result<()> {
        if !(Barrier::WORK_GROUP | Barrier::STORAGE).contains(barrier) {
            return self.writer.unsupported("barriers for subgroups or textures");
        }
        let global = if barrier.contains(Barrier::STORAGE) { " | CLK_GLOBAL_MEM_FENCE" } else { "" };
        self.line(&format!("barrier(CLK_LOCAL_MEM_FENCE{global});"));
        Ok(())
    }

    fn call(
        &mut self,
        function: Handle<Function>,
        arguments: &[Handle<Expression>],
        result: Option<Handle<Expression>>,
    ) -> Result<()> {
        self.writer.needed[function.index()] = true;
        let mut passed: Vec<_> = self.writer.shared.iter().map(|[_, argument]| argument.clone()).collect();
        if self.writer.is_in_prelude(self.writer.ir.functions.get_span(function)) {
            // It takes the bindings, and none of the kernel's own variables.
            passed.truncate(1);
        }
        for &argument in arguments {
            passed.push(match self.meaning(argument)? {
                Meaning::Value(value) => value.whole(),
                Meaning::Place(place) => place.address(),
            });
        }
        let call = format!("{}({})", self.writer.function_name(function), passed.join(", "));
        match result {
            Some(result) => {
                let kept = self.keep(self.name(result), &Value::new(self.type_of(result)?, call))?;
                self.meanings[result.index()] = Some(Meaning::Value(kept));
            }
            None => self.line(&format!("{call};")),
        }
        Ok(())
    }
}

//! Expressions, each of which becomes a value or a place.

use naga::proc::TypeResolution;
use naga::{Arena, Constant, Expression, Handle, RelationalFunction, Scalar};

use super::places::{Index, Place};
use super::statements::Body;
use super::types::{Type, Value};
use super::{Result, Writer, identifier};

/// Longer text gets a variable, since formulas repeat their operands and compilers limit the depth of parentheses.
const MAX_INLINE: usize = 100;

#[derive(Clone)]
pub(super) enum Meaning {
    Value(Value),
    Place(Place),
}

impl Writer<'_> {
    /// A constant of the module. An array or a struct is defined once, however often it is read.
    fn table(&mut self, handle: Handle<Constant>) -> Result<Value> {
        if let Some(table) = self.tables.get(&handle) {
            return Ok(table.clone());
        }
        let constant = &self.ir.constants[handle];
        let value = self.constant(&self.ir.global_expressions, constant.init)?;
        if matches!(value.ty, Type::Numbers(..)) {
            return Ok(value);
        }
        let name = identifier(&format!("{}c", self.options.prefix), handle.index(), constant.name.as_deref());
        let declared = self.name_of(&value.ty)?;
        self.definitions += &format!("constant {declared} {name} = {};\n\n", value.whole());
        Ok(self.tables.entry(handle).or_insert(Value::new(value.ty, name)).clone())
    }

    /// An expression that `naga` has evaluated.
    pub(super) fn constant(&mut self, arena: &Arena<Expression>, handle: Handle<Expression>) -> Result<Value> {
        match arena[handle] {
            Expression::Literal(literal) => self.literal(literal),
            Expression::Constant(constant) => {
                self.constant(&self.ir.global_expressions, self.ir.constants[constant].init)
            }
            Expression::ZeroValue(ty) => self.zero(&self.declared(ty)?),
            Expression::Splat { size, value } => Ok(splat(&self.constant(arena, value)?, size as usize)),
            Expression::Compose { ty, ref components } => {
                // Constants that are made of others can double in size at each step.
                let ty = self.declared(ty)?;
                if self.size_of(&ty) > self.max_private_bytes {
                    return self.unsupported(&format!("a constant of over {} bytes", self.max_private_bytes));
                }
                let components = components.iter().map(|&component| self.constant(arena, component));
                let components = components.collect::<Result<Vec<_>>>()?;
                self.compose(&ty, &components)
            }
            _ => self.unsupported("this constant"),
        }
    }
}

fn splat(value: &Value, lanes: usize) -> Value {
    Value::of_lanes(value.scalar(), vec![value.whole(); lanes])
}

impl Body<'_, '_> {
    pub(super) fn name(&self, handle: Handle<Expression>) -> String {
        identifier("v", handle.index(), self.function.named_expressions.get(&handle).map(String::as_str))
    }

    pub(super) fn type_of(&self, handle: Handle<Expression>) -> Result<Type> {
        match self.info[handle].ty {
            TypeResolution::Handle(ty) => self.writer.declared(ty),
            TypeResolution::Value(ref ty) => self.writer.unnamed(ty),
        }
    }

    pub(super) fn is_atomic(&self, pointer: Handle<Expression>) -> bool {
        let types = &self.writer.ir.types;
        self.info[pointer].ty.inner_with(types).is_atomic_pointer(types)
    }

    /// That of an expression which has been emitted, or need not be.
    fn known(&self, handle: Handle<Expression>) -> Result<Option<Meaning>> {
        Ok(match self.function.expressions[handle] {
            Expression::FunctionArgument(place) => self.arguments.get(place as usize).cloned(),
            Expression::LocalVariable(local) => self.locals.get(local.index()).cloned().map(Meaning::Place),
            Expression::GlobalVariable(global) => match &self.writer.globals[global.index()] {
                Some(place) => Some(Meaning::Place(place.clone())),
                None => return self.writer.unsupported("a use of this variable here"),
            },
            _ => self.meanings[handle.index()].clone(),
        })
    }

    pub(super) fn meaning(&mut self, handle: Handle<Expression>) -> Result<Meaning> {
        Ok(match (self.known(handle)?, &self.function.expressions[handle]) {
            (Some(meaning), _) => meaning,
            (None, &Expression::Constant(constant)) => Meaning::Value(self.writer.table(constant)?),
            (None, _) => Meaning::Value(self.writer.constant(&self.function.expressions, handle)?),
        })
    }

    pub(super) fn value(&mut self, handle: Handle<Expression>) -> Result<Value> {
        match self.meaning(handle)? {
            Meaning::Value(value) => Ok(value),
            Meaning::Place(_) => self.writer.unsupported("a pointer as a value"),
        }
    }

    pub(super) fn place(&self, handle: Handle<Expression>) -> Result<Place> {
        match self.known(handle)? {
            Some(Meaning::Place(place)) => Ok(place),
            _ => self.writer.unsupported("this pointer"),
        }
    }

    pub(super) fn emit(&mut self, handle: Handle<Expression>) -> Result<()> {
        self.writer.locate(self.function.expressions.get_span(handle));
        let mut meaning = self.evaluate(handle)?;
        if let Meaning::Value(value) = &meaning {
            let is_shared = self.info[handle].ref_count > 1 || self.function.named_expressions.contains_key(&handle);
            let is_computed = |part: &String| part.starts_with('(');
            let needs_name = |part: &String| part.len() > MAX_INLINE || (is_shared && is_computed(part));
            if value.parts.iter().any(needs_name) {
                meaning = Meaning::Value(self.keep(self.name(handle), value)?);
            }
        }
        self.meanings[handle.index()] = Some(meaning);
        Ok(())
    }

    fn evaluate(&mut self, handle: Handle<Expression>) -> Result<Meaning> {
        let value = match self.function.expressions[handle] {
            Expression::AccessIndex { base, index } => return self.access(base, &Index::Known(index as usize)),
            Expression::Access { base, index } => {
                let index = self.value(index)?;
                let cast = if index.scalar() == Scalar::U32 { "" } else { "(uint)" };
                return self.access(base, &Index::Computed(format!("{cast}{}", index.whole())));
            }
            Expression::Load { pointer } if self.is_atomic(pointer) => self.atomic_load(&self.place(pointer)?)?,
            Expression::Load { pointer } => self.load(&self.place(pointer)?, self.name(handle))?,
            Expression::ArrayLength(array) => Value::of_lanes(Scalar::U32, vec![self.place(array)?.length()]),
            Expression::Compose { ty, ref components } => {
                let components = self.values(components.iter().copied())?;
                self.writer.compose(&self.writer.declared(ty)?, &components)?
            }
            Expression::Splat { size, value } => splat(&self.value(value)?, size as usize),
            Expression::Swizzle { size, vector, pattern } => {
                let vector = self.value(vector)?;
                let lanes = pattern[..size as usize].iter().map(|&lane| vector.lane(lane as usize));
                Value::of_lanes(vector.scalar(), lanes.collect())
            }
            Expression::Unary { op, expr } => {
                let operand = self.value(expr)?;
                self.writer.unary(op, &operand)
            }
            Expression::Binary { op, left, right } => {
                let (left, right, ty) = (self.value(left)?, self.value(right)?, self.type_of(handle)?);
                self.writer.binary(op, &left, &right, &ty)?
            }
            Expression::Select { condition, accept, reject } => {
                let operands = self.values([accept, reject, condition])?;
                self.writer.lanewise("$c ? $a : $b", operands[0].scalar(), &operands)
            }
            Expression::Relational { fun, argument } => {
                let operand = self.value(argument)?;
                let joined =
                    |operator| Value::of_lanes(Scalar::BOOL, vec![format!("({})", operand.lanes().join(operator))]);
                match fun {
                    RelationalFunction::All => joined(" & "),
                    RelationalFunction::Any => joined(" | "),
                    _ => return self.writer.unsupported("this function"),
                }
            }
            Expression::Math { fun, arg, arg1, arg2, arg3 } => {
                let operands = self.values([Some(arg), arg1, arg2, arg3].into_iter().flatten())?;
                self.maths(fun, &operands, &self.type_of(handle)?)?
            }
            Expression::As { expr, target } => {
                let (operand, ty) = (self.value(expr)?, self.type_of(handle)?);
                self.writer.convert(&operand, target, &ty)?
            }
            Expression::Bitcast { expr, .. } => {
                let (operand, ty) = (self.value(expr)?, self.type_of(handle)?);
                self.writer.bitcast(&operand, &ty)?
            }
            _ => return self.writer.unsupported("this expression"),
        };
        Ok(Meaning::Value(value))
    }

    fn values(&mut self, handles: impl IntoIterator<Item = Handle<Expression>>) -> Result<Vec<Value>> {
        handles.into_iter().map(|handle| self.value(handle)).collect()
    }

    fn access(&mut self, base: Handle<Expression>, index: &Index) -> Result<Meaning> {
        let mut whole = match self.meaning(base)? {
            Meaning::Place(place) => return self.writer.part(&place, index).map(Meaning::Place),
            Meaning::Value(value) => value,
        };
        if let Type::Numbers(scalar, _) = whole.ty {
            let lane = match index {
                Index::Known(lane) => whole.lane(*lane),
                // OpenCL C cannot index a vector.
                Index::Computed(index) => {
                    let lanes = whole.lanes().into_iter().enumerate().rev();
                    let choose = |(_, rest), (k, lane)| (k, format!("({index} == {k}u ? {lane} : {rest})"));
                    lanes.reduce(choose).unwrap_or_default().1
                }
            };
            return Ok(Meaning::Value(Value::of_lanes(scalar, vec![lane])));
        }
        if whole.parts[0].starts_with('(') {
            let name = self.fresh_name();
            whole = self.keep(name, &whole)?;
        }
        let part = self.writer.part(&Place::constant(whole.ty.clone(), whole.whole()), index)?;
        self.load(&part, String::new()).map(Meaning::Value)
    }
}

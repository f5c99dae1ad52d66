//! What pointers point to, and the loads and stores there.
//!
//! Buffers are addressed in bytes, so they keep WGSL's layout whatever OpenCL C would make of a struct. Past the end of
//! an array of unknown length, a load gives zero and a store does nothing. Other indices are clamped.

use naga::{AtomicFunction, Scalar};

use super::statements::Body;
use super::types::{Type, Value, scalar_name};
use super::{Result, Writer};

#[derive(Clone)]
pub(super) struct Place {
    pub ty: Type,
    space: &'static str,
    /// An lvalue, or in a buffer a pointer to bytes.
    text: String,
    /// The name of the buffer that it lies in, if any.
    buffer: Option<String>,
    /// Whether it lies within that.
    condition: Option<String>,
    is_constant: bool,
}

pub(super) enum Index {
    Known(usize),
    Computed(String),
}

impl Place {
    pub fn variable(ty: Type, space: &'static str, lvalue: String) -> Self {
        Self { ty, space, text: lvalue, buffer: None, condition: None, is_constant: false }
    }

    pub fn constant(ty: Type, lvalue: String) -> Self {
        Self { is_constant: true, ..Self::variable(ty, "private", lvalue) }
    }

    pub fn in_bytes(ty: Type, space: &'static str, buffer: &str) -> Self {
        Self { buffer: Some(buffer.into()), ..Self::variable(ty, space, buffer.into()) }
    }

    /// The length of the array that ends its buffer.
    pub fn length(&self) -> String {
        format!("{}_length", self.buffer.as_deref().unwrap_or_default())
    }

    /// A pointer of its own type, if it is in a variable.
    pub fn address(&self) -> String {
        format!("&{}", self.text)
    }
}

impl Writer<'_> {
    /// A position in `0..len`.
    pub(super) fn clamped(&self, index: &Index, len: usize) -> String {
        match index {
            Index::Known(index) => format!("{}u", (len - 1).min(*index)),
            Index::Computed(index) if self.options.checked => format!("min({index}, {}u)", len - 1),
            Index::Computed(index) => index.clone(),
        }
    }

    /// A member, an element or a lane.
    pub(super) fn part(&self, whole: &Place, index: &Index) -> Result<Place> {
        let (text, mut condition) = (&whole.text, whole.condition.clone());
        let (ty, offset, lvalue) = match (&whole.ty, index) {
            (Type::Struct(_), &Index::Known(index)) => {
                let member = self.members(&whole.ty)?.swap_remove(index);
                (member.ty, member.offset.to_string(), format!("{text}.{}", member.name))
            }
            (Type::Struct(_), _) => return self.unsupported("a computed member"),
            (Type::Array { element, len, stride }, _) => {
                let position = match (len, index) {
                    (Some(len), _) => self.clamped(index, *len),
                    (None, Index::Known(index)) => format!("{index}u"),
                    (None, Index::Computed(index)) => index.clone(),
                };
                if len.is_none() && self.options.checked {
                    condition = Some(format!("{position} < {}", whole.length()));
                }
                (Type::clone(element), format!("(size_t){position} * {stride}"), format!("{text}.e[{position}]"))
            }
            (&Type::Numbers(scalar, lanes), _) => {
                let (position, space) = (self.clamped(index, lanes), whole.space);
                let lvalue = match index {
                    Index::Known(lane) if space == "private" => format!("{text}.s{lane}"),
                    // A store to a named lane would write the others back, which other threads may own.
                    _ => format!("(({space} {}*)&{text})[{position}]", scalar_name(scalar)),
                };
                (Type::Numbers(scalar, 1), format!("{position} * {}", scalar.width), lvalue)
            }
        };
        let text = if whole.buffer.is_some() { format!("({text} + {offset})") } else { lvalue };
        Ok(Place { ty, text, condition, ..whole.clone() })
    }
}

impl Body<'_, '_> {
    /// The present value, which is kept under this name unless it cannot change.
    pub(super) fn load(&mut self, place: &Place, name: String) -> Result<Value> {
        let value = Value::new(place.ty.clone(), place.text.clone());
        if place.buffer.is_none() {
            return if place.is_constant { Ok(value) } else { self.keep(name, &value) };
        }
        let zero = self.writer.zero(&place.ty)?;
        let copy = self.variable(&name, &zero)?;
        self.within_bounds(place, |body| body.transfer(&copy, place, false))?;
        Ok(Value::new(place.ty.clone(), name))
    }

    pub(super) fn store(&mut self, place: &Place, value: &Value) -> Result<()> {
        if place.buffer.is_none() {
            self.line(&format!("{} = {};", place.text, value.whole()));
            return Ok(());
        }
        let name = self.fresh_name();
        let copy = self.variable(&name, value)?;
        self.within_bounds(place, |body| body.transfer(&copy, place, true))
    }

    fn within_bounds(&mut self, place: &Place, access: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        match &place.condition {
            Some(condition) => self.braces(&format!("if ({condition}) "), access),
            None => access(self),
        }
    }

    /// Copies between a variable and a buffer, part by part, so that no padding is touched.
    fn transfer(&mut self, variable: &Place, buffer: &Place, stores: bool) -> Result<()> {
        let each = |body: &mut Self, index: Index| {
            body.transfer(&body.writer.part(variable, &index)?, &body.writer.part(buffer, &index)?, stores)
        };
        let (lvalue, Place { text: address, space, .. }) = (&variable.text, buffer);
        let parts = match buffer.ty {
            Type::Numbers(Scalar::F16, 1) => {
                self.line(&match stores {
                    true => format!("vstore_half_rte({lvalue}, 0, ({space} half*){address});"),
                    false => format!("{lvalue} = vload_half(0, (const {space} half*){address});"),
                });
                0
            }
            // A vector of three takes the room of four in OpenCL C, and parameters are not aligned for vectors.
            Type::Numbers(scalar, lanes @ 2..) if scalar == Scalar::F16 || lanes == 3 || *space != "global" => lanes,
            Type::Numbers(..) => {
                let stored = format!("*({space} {}*){address}", self.writer.name_of(&buffer.ty)?);
                self.line(&if stores { format!("{stored} = {lvalue};") } else { format!("{lvalue} = {stored};") });
                0
            }
            Type::Array { len, .. } => {
                let k = self.fresh_name();
                let head = format!("for (uint {k} = 0; {k} < {}u; {k}++) ", len.unwrap_or(0));
                return self.braces(&head, |body| each(body, Index::Computed(k)));
            }
            Type::Struct(_) => self.writer.members(&buffer.ty)?.len(),
        };
        (0..parts).try_for_each(|part| each(self, Index::Known(part)))
    }

    /// An atomic as the pointer that OpenCL's functions take.
    fn atomic_pointer(&self, place: &Place) -> Result<String> {
        let Type::Numbers(scalar @ (Scalar::I32 | Scalar::U32), 1) = place.ty else {
            return self.writer.unsupported("atomics of other types than i32 and u32");
        };
        let address = if place.buffer.is_some() { place.text.clone() } else { place.address() };
        Ok(format!("(volatile {} {}*){address}", place.space, scalar_name(scalar)))
    }

    /// Gives the old value. `operands` are the value, after that to compare with if there is one.
    pub(super) fn atomic(&mut self, place: &Place, function: AtomicFunction, operands: &[Value]) -> Result<Value> {
        let function = match function {
            AtomicFunction::Add => "add",
            AtomicFunction::Subtract => "sub",
            AtomicFunction::And => "and",
            AtomicFunction::ExclusiveOr => "xor",
            AtomicFunction::InclusiveOr => "or",
            AtomicFunction::Min => "min",
            AtomicFunction::Max => "max",
            AtomicFunction::Exchange { compare: None } => "xchg",
            AtomicFunction::Exchange { compare: Some(_) } => "cmpxchg",
        };
        let operands = operands.iter().map(Value::whole).collect::<Vec<_>>().join(", ");
        let call = format!("atomic_{function}({}, {operands})", self.atomic_pointer(place)?);
        self.keep_within_bounds(place, &call)
    }

    /// Another thread may change an atomic at any time, so its loads and stores are volatile.
    pub(super) fn atomic_load(&mut self, place: &Place) -> Result<Value> {
        self.keep_within_bounds(place, &format!("*{}", self.atomic_pointer(place)?))
    }

    pub(super) fn atomic_store(&mut self, place: &Place, value: &Value) -> Result<()> {
        let store = format!("*{} = {};", self.atomic_pointer(place)?, value.whole());
        self.within_bounds(place, |body| {
            body.line(&store);
            Ok(())
        })
    }

    fn keep_within_bounds(&mut self, place: &Place, access: &str) -> Result<Value> {
        let access =
            place.condition.as_ref().map_or_else(|| access.into(), |inside| format!("{inside} ? {access} : 0"));
        let name = self.fresh_name();
        self.keep(name, &Value::new(place.ty.clone(), access))
    }
}

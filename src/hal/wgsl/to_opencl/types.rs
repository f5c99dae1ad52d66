//! Types, and values of them as text.

use naga::proc::IndexableLength;
use naga::{Handle, Literal, Scalar, ScalarKind, TypeInner};

use super::{Result, Writer, identifier};

#[derive(Clone, PartialEq)]
pub(super) enum Type {
    /// A scalar, an atomic or a vector, with so many lanes. A `bool` is an `int` that is 0 or 1, and an `f16` a `float`.
    Numbers(Scalar, usize),
    /// Also a matrix, of its columns. It is a struct with the member `e`, so that it can be copied.
    Array {
        element: Box<Type>,
        len: Option<usize>,
        stride: usize,
    },
    Struct(Handle<naga::Type>),
}

pub(super) struct Member {
    pub name: String,
    pub ty: Type,
    /// In a buffer.
    pub offset: usize,
}

/// Expressions without effects, which mean the same wherever they stand and need no further parentheses.
#[derive(Clone)]
pub(super) struct Value {
    pub ty: Type,
    /// One for the whole, or one for each lane.
    pub parts: Vec<String>,
}

impl Value {
    pub fn new(ty: Type, whole: String) -> Self {
        Self { ty, parts: vec![whole] }
    }

    pub fn of_lanes(scalar: Scalar, parts: Vec<String>) -> Self {
        Self { ty: Type::Numbers(scalar, parts.len()), parts }
    }

    pub fn scalar(&self) -> Scalar {
        let mut ty = &self.ty;
        while let Type::Array { element, .. } = ty {
            ty = element;
        }
        if let &Type::Numbers(scalar, _) = ty { scalar } else { Scalar::U32 }
    }

    /// A scalar is the same in every lane.
    pub fn lane(&self, lane: usize) -> String {
        match (&self.ty, &self.parts[..]) {
            (Type::Numbers(_, 2..), [whole]) => format!("{whole}.s{lane}"),
            (_, parts) => parts[lane.min(parts.len() - 1)].clone(),
        }
    }

    pub fn width(&self) -> usize {
        if let Type::Numbers(_, lanes) = self.ty { lanes } else { 1 }
    }

    pub fn lanes(&self) -> Vec<String> {
        (0..self.width()).map(|lane| self.lane(lane)).collect()
    }

    /// The columns of a matrix. Other values have none.
    pub fn columns(&self) -> Vec<Self> {
        let Type::Array { element, len: Some(len), .. } = &self.ty else { return Vec::new() };
        (0..*len).map(|k| Self::new(Type::clone(element), format!("{}.e[{k}]", self.parts[0]))).collect()
    }

    pub fn whole(&self) -> String {
        match &self.parts[..] {
            [whole] => whole.clone(),
            lanes => format!("(({}{})({}))", scalar_name(self.scalar()), lanes.len(), lanes.join(", ")),
        }
    }
}

pub(super) fn scalar_name(scalar: Scalar) -> &'static str {
    match (scalar.kind, scalar.width) {
        (ScalarKind::Float, 8) => "double",
        (ScalarKind::Float, _) => "float",
        (ScalarKind::Sint, 8) => "long",
        (ScalarKind::Uint, 8) => "ulong",
        (ScalarKind::Uint, _) => "uint",
        _ => "int",
    }
}

impl Writer<'_> {
    pub(super) fn declared(&self, ty: Handle<naga::Type>) -> Result<Type> {
        match &self.ir.types[ty].inner {
            TypeInner::Struct { .. } => Ok(Type::Struct(ty)),
            other => self.unnamed(other),
        }
    }

    pub(super) fn unnamed(&self, ty: &TypeInner) -> Result<Type> {
        let numbers = |scalar: Scalar, lanes| match scalar {
            Scalar::I16 | Scalar::U16 => self.unsupported("16-bit integers"),
            Scalar::F64 if self.options.lacks_f64 => self.unsupported("f64 on this device"),
            _ => Ok(Type::Numbers(scalar, lanes)),
        };
        match *ty {
            TypeInner::Scalar(scalar) | TypeInner::Atomic(scalar) => numbers(scalar, 1),
            TypeInner::Vector { size, scalar } => numbers(scalar, size as usize),
            TypeInner::Matrix { columns, rows, scalar } => Ok(Type::Array {
                element: numbers(scalar, rows as usize)?.into(),
                len: Some(columns as usize),
                // Three rows take the room of four.
                stride: (rows as usize).next_power_of_two() * usize::from(scalar.width),
            }),
            TypeInner::Array { base, size, stride } => {
                let len = match size.resolve(self.ir.to_ctx()) {
                    Ok(IndexableLength::Known(len)) => Some(len as usize),
                    _ => None,
                };
                Ok(Type::Array { element: self.declared(base)?.into(), len, stride: stride as usize })
            }
            TypeInner::Image { .. } | TypeInner::Sampler { .. } => self.unsupported("textures or samplers"),
            _ => self.unsupported("this type"),
        }
    }

    /// Other types than structs have none.
    pub(super) fn members(&self, ty: &Type) -> Result<Vec<Member>> {
        let &Type::Struct(handle) = ty else { return Ok(Vec::new()) };
        let TypeInner::Struct { members, .. } = &self.ir.types[handle].inner else { return Ok(Vec::new()) };
        let keeps_names = self.is_in_prelude(self.ir.types.get_span(handle));
        let member = |(place, member): (usize, &naga::StructMember)| {
            let name = member.name.clone().filter(|_| keeps_names);
            let name = name.unwrap_or_else(|| identifier("m", place, member.name.as_deref()));
            Ok(Member { name, ty: self.declared(member.ty)?, offset: member.offset as usize })
        };
        members.iter().enumerate().map(member).collect()
    }

    /// As WGSL lays it out.
    pub(super) fn size_of(&self, ty: &Type) -> usize {
        match *ty {
            Type::Numbers(scalar, lanes) => lanes * usize::from(scalar.width),
            Type::Array { len, stride, .. } => len.unwrap_or(1).saturating_mul(stride),
            Type::Struct(handle) => self.ir.types[handle].inner.try_size(self.ir.to_ctx()).unwrap_or(u32::MAX) as usize,
        }
    }

    /// Defines the type if it is new.
    pub(super) fn name_of(&mut self, ty: &Type) -> Result<String> {
        if let Some((_, name)) = self.names.iter().find(|(known, _)| known == ty) {
            return Ok(name.clone());
        }
        let (members, given) = match *ty {
            Type::Numbers(scalar, 1) => return Ok(scalar_name(scalar).into()),
            Type::Numbers(scalar, lanes) => return Ok(format!("{}{lanes}", scalar_name(scalar))),
            Type::Array { len: None, .. } => return self.unsupported("a copy of an array of unknown length"),
            Type::Array { ref element, len: Some(len), .. } => (format!("{} e[{len}]; ", self.name_of(element)?), None),
            Type::Struct(handle) => {
                let given = self.ir.types[handle].name.as_deref();
                if self.is_in_prelude(self.ir.types.get_span(handle)) {
                    return Ok(given.unwrap_or_default().into());
                }
                let members = self.members(ty)?;
                let declare = |Member { name, ty, .. }| Ok(format!("{} {name}; ", self.name_of(&ty)?));
                (members.into_iter().map(declare).collect::<Result<_>>()?, given)
            }
        };
        let name = identifier(&format!("{}t", self.options.prefix), self.names.len(), given);
        self.definitions += &format!("typedef struct {{ {members}}} {name};\n\n");
        self.names.push((ty.clone(), name.clone()));
        Ok(name)
    }

    /// Notes that the prelude has each array that its functions give, under a name like `Inputs4`.
    pub(super) fn adopt_arrays(&mut self) -> Result<()> {
        for (handle, function) in self.ir.functions.iter() {
            if let Some(result) = &function.result
                && self.is_in_prelude(self.ir.functions.get_span(handle))
                && let ref array @ Type::Array { ref element, len: Some(len), .. } = self.declared(result.ty)?
            {
                let name = format!("{}{len}", self.name_of(element)?);
                self.names.push((array.clone(), name));
            }
        }
        Ok(())
    }

    pub(super) fn zero(&mut self, ty: &Type) -> Result<Value> {
        Ok(match *ty {
            Type::Numbers(scalar, lanes) => {
                Value::of_lanes(scalar, vec![format!("(({})0)", scalar_name(scalar)); lanes])
            }
            _ => Value::new(ty.clone(), format!("(({}){{0}})", self.name_of(ty)?)),
        })
    }

    pub(super) fn compose(&mut self, ty: &Type, components: &[Value]) -> Result<Value> {
        let listed = || components.iter().map(Value::whole).collect::<Vec<_>>().join(", ");
        Ok(match *ty {
            Type::Numbers(scalar, _) => Value::of_lanes(scalar, components.iter().flat_map(Value::lanes).collect()),
            Type::Array { .. } => Value::new(ty.clone(), format!("(({}){{{{{}}}}})", self.name_of(ty)?, listed())),
            Type::Struct(_) => Value::new(ty.clone(), format!("(({}){{{}}})", self.name_of(ty)?, listed())),
        })
    }

    pub(super) fn literal(&self, literal: Literal) -> Result<Value> {
        let text = match literal {
            Literal::Bool(truth) => u8::from(truth).to_string(),
            // The digits of these alone would be too large for their types.
            Literal::I32(i32::MIN) => "INT_MIN".into(),
            Literal::I64(i64::MIN) => "LONG_MIN".into(),
            Literal::I32(number) => number.to_string(),
            Literal::I64(number) => format!("{number}l"),
            Literal::U32(number) => format!("{number}u"),
            Literal::U64(number) => format!("{number}ul"),
            Literal::F16(number) => format!("{:?}f", number.to_f32()),
            Literal::F32(number) => format!("{number:?}f"),
            Literal::F64(number) => format!("{number:?}"),
            _ => return self.unsupported("a literal of this type"),
        };
        Ok(Value::new(
            self.unnamed(&literal.ty_inner())?,
            if text.starts_with('-') { format!("({text})") } else { text },
        ))
    }
}

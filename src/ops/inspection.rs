//! Functions whose results are numbers or types on the host, for formulas.

use crate::dtype::{DType, result_type};
use crate::engine::{Arguments, Awaited, Entry, Operation, Value};
use crate::error::{Result, ensure, error};
use crate::scalar::Scalar;

pub(super) fn operations() -> Vec<Operation> {
    let function = |name, entry| Operation::shorthand(name).entered_by(Entry::Any(entry));
    let number = |name, entry| Operation::shorthand(name).operand("x").entered_by(Entry::Waiting(entry));
    vec![
        function("len", len).operand("x").description("The extent of an array's first axis, or the items of a list."),
        number("int", |a| to_number(a, integer))
            .description("A number, rounded toward zero, that can be an index or an extent. For an array, it waits."),
        number("float", |a| to_number(a, |number| Ok(number.real()?.to_f64().into())))
            .description("A number as a float. For an array, it waits."),
        function("result_type", meeting_type)
            .further_operands("arrays_and_dtypes")
            .description("The type in which these arrays, types and numbers meet."),
        function("can_cast", |a| Ok(Value::Number(a.convert("from_", type_of)?.can_cast(a.get("to")?).into())))
            .operand("from_")
            .required_attribute("to")
            .description("Whether the second type holds every value of the first."),
        function("isdtype", isdtype).required_attribute("dtype").required_attribute("kind").description(
            "Whether a type is of a kind, such as `'integral'` or `'real floating'`, or of one in a tuple.",
        ),
        function("finfo", finfo).operand("type").description(
            "A tuple with the `.bits`, `.eps`, `.max`, `.min`, `.smallest_normal` and `.dtype` of a float type.",
        ),
        function("iinfo", iinfo)
            .operand("type")
            .description("A tuple with the `.bits`, `.max`, `.min` and `.dtype` of an integer type."),
    ]
}

fn len(a: &mut Arguments<'_>) -> Result<Value> {
    let (x, device) = (a.get::<Value>("x")?, a.device);
    let length = match x.items() {
        Some(items) => Some(items.len()),
        None => x.into_array(device, None)?.shape().first().copied(),
    };
    length.map(Value::count).ok_or_else(|| error!(Shape, "a number has no length"))
}

fn to_number(a: &mut Arguments<'_>, convert: fn(Scalar) -> Result<Scalar>) -> Result<Awaited> {
    Ok(match a.get("x")? {
        Value::Number(number) => Box::pin(std::future::ready(convert(number).map(Value::Number))),
        other => {
            let x = other.into_array(a.device, None)?;
            if a.operation.name() == "float" {
                x.ensure_constant()?;
            }
            let number = x.scalar_async()?;
            Box::pin(async move { convert(number.await?).map(Value::Number) })
        }
    })
}

fn integer(number: Scalar) -> Result<Scalar> {
    let whole = Scalar::whole(number.real()?.to_i128());
    let fits = whole.to_i128() == number.to_i128() && !number.to_f64().is_nan();
    ensure!(fits, Argument, "{number} does not fit in a 64-bit integer");
    Ok(whole)
}

fn type_of(value: Value) -> Result<DType> {
    match value {
        Value::Array(array) => Ok(array.dtype()),
        Value::Constant(constant) => Ok(constant.array.dtype()),
        other => other.read(),
    }
}

fn meeting_type(a: &mut Arguments<'_>) -> Result<Value> {
    let (numbers, typed): (Vec<_>, Vec<_>) =
        a.further("arrays_and_dtypes").into_iter().partition(|value| matches!(value, Value::Number(_)));
    let dtype = result_type(typed.into_iter().map(type_of).collect::<Result<Vec<_>>>()?)?;
    numbers.iter().try_fold(dtype, |dtype, number| Ok(number.read::<Scalar>()?.dtype_beside(dtype))).map(Value::DType)
}

fn isdtype(a: &mut Arguments<'_>) -> Result<Value> {
    let (dtype, mut found) = (a.get::<DType>("dtype")?, false);
    for kind in a.get::<Vec<Value>>("kind")? {
        found |= match (kind.read::<DType>(), kind) {
            (Err(_), Value::Text(kind)) => dtype.isdtype(&kind)?,
            (named, _) => named? == dtype,
        };
    }
    Ok(Value::Number(found.into()))
}

fn finfo(a: &mut Arguments<'_>) -> Result<Value> {
    let dtype = a.convert("type", type_of)?;
    let info = dtype.finfo().ok_or_else(|| error!(Type, "{dtype} is no float type"))?;
    let numbers = [info.eps, info.max, -info.max, info.smallest_normal].map(Scalar::Float);
    Ok(limits(&["bits", "eps", "max", "min", "smallest_normal", "dtype"], &numbers, dtype.part()))
}

fn iinfo(a: &mut Arguments<'_>) -> Result<Value> {
    let dtype = a.convert("type", type_of)?;
    let range = dtype.iinfo().ok_or_else(|| error!(Type, "{dtype} is no integer type"))?;
    Ok(limits(&["bits", "max", "min", "dtype"], &[*range.end(), *range.start()].map(Scalar::whole), dtype))
}

fn limits(names: &'static [&'static str], numbers: &[Scalar], dtype: DType) -> Value {
    let numbers = numbers.iter().copied().map(Value::Number);
    Value::named_tuple(names, [Value::count(8 * dtype.size())].into_iter().chain(numbers).chain([Value::DType(dtype)]))
}

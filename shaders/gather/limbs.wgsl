{#- Adds floats to the limbs of sums in fixed point; see src/ops/gather/exact_sums.rs. -#}
{%- let terms = io.direct()[0].id %}
{%- let top = io.direct()[1].id %}
{%- let limbs = io.outputs()[0].id %}

// What a thread has yet to add to one limb. Keeping it back shortens the queue at a sum that most terms go to.
struct Held {
    address: u32,
    amount: i64,
}

fn add_later(held: Held, address: u32, amount: i64) -> Held {
    if amount == i64(0) || address == held.address {
        return Held(held.address, held.amount + amount);
    }
    if held.amount != i64(0) {
        add{{ limbs }}(held.address, held.amount);
    }
    return Held(address, amount);
}

fn add_term(held: Held, bits: u32, sum: u32, top: u32) -> Held {
    let field = (bits >> 23u) & 255u;
    let fraction = bits & 0x7fffffu;
    let is_negative = (bits >> 31u) != 0u;
    if field == 255u {
        let counts = vec2(u32(!is_negative || fraction != 0u), u32(is_negative || fraction != 0u));
        return add_later(held, {{ self::LIMBS }}u * p.sums + sum, i64(counts.x) | (i64(counts.y) << 32u));
    }
    // The term's last bit is this far below the first limb's first.
    let depth = top - max(field, 1u) + 23u;
    let digits = i64(fraction | select(0x800000u, 0u, field == 0u)) << (31u - depth % 32u);
    let address = depth / 32u * p.sums + sum;
    let sign = i64(select(1, -1, is_negative));
    return add_later(add_later(held, address - p.sums, sign * (digits >> 32u)), address, sign * (digits & i64(0xffffffff)));
}

@compute @workgroup_size({{ io.threads }})
fn run(thread: Thread, grid: Grid) {
    let first = group_of(grid) * {{ self::TERMS_PER_THREAD * io.threads }}u + thread.index;
    let top = u32(read{{ top }}(origin().a{{ top }}));
    {%- for k in 0..self::TERMS_PER_THREAD %}
    let at{{ k }} = along0(origin(), min(first + {{ k * io.threads }}u, p.terms - 1u));
    let bits{{ k }} = select(0u, bitcast<u32>(read{{ terms }}(at{{ k }}.a{{ terms }})), first + {{ k * io.threads }}u < p.terms);
    let sum{{ k }} = min(u32(compute(load(at{{ k }})).y0), p.sums - 1u);
    {%- endfor %}
    var held = Held();
    {%- for k in 0..self::TERMS_PER_THREAD %}
    held = add_term(held, bits{{ k }}, sum{{ k }}, top);
    {%- endfor %}
    if held.amount != i64(0) {
        add{{ limbs }}(held.address, held.amount);
    }
}

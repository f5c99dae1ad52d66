{#- One pass of a Fourier transform; see src/ops/fft/stockham.rs. -#}
alias Real = {% if plan.is_double() %}f64{% else %}f32{% endif %};
alias Complex = vec2<Real>;
{% include "fft/butterflies.wgsl" %}
{%- let stages = plan.stages.as_slice() %}{% let boards = plan.boards() %}
{%- if let Some(len) = plan.room(boards) %}
var<workgroup> board: array<Real, {{ len }}>;
{% endif %}
{%- for board in boards.iter() %}
fn slot{{ loop.index0 }}(sequence: u32, position: u32) -> u32 {
    return sequence * {{ board.strides[0] }}u + (position + position / {{ board.block }}u * {{ board.gap }}u) * {{ board.strides[1] }}u;
}
{% endfor %}
fn scale() -> Real {
    return {{ io.dialect.decode("p.scale", 0, plan.dtype.part()) }};
}

fn outer_angle() -> Real {
    return {{ io.dialect.decode("p.step", 0, plan.dtype.part()) }};
}

// -1 for an inverse.
fn direction() -> Real {
    return Real(bitcast<f32>(p.sign));
}

// Where a sequence starts in its line of the input.
fn start_in_line(start: At) -> u32 {
    return {% if plan.is_partial %}start.a{{ io.direct()[0].id }}{% else %}0u{% endif %};
}

fn fetch(start: At, position: u32) -> {{ io.type_of("element") }} {
    let at = along1(start, position);
    let is_given = {% if plan.pads %}start_in_line(start) + position * p.spacing < p.given{% else %}true{% endif %};
    var x: Inputs;
    if is_given {
        {%- for a in io.inputs()[plan.first_input..] %}
        x.a{{ a.id }} = read{{ a.id }}(at.a{{ a.id }});
        {%- endfor %}
    }
    return select({{ io.type_of("element") }}(), element(x), is_given);
}

fn put(start: At, position: u32, value: {% if plan.is_to_real() %}Real{% else %}Complex{% endif %}) {
    {%- if plan.cuts %}
    // Only a last pass is cut, and its sequences start where they did.
    if start_in_line(start) + position * p.earlier >= p.kept {
        return;
    }
    {%- endif %}
    let at = along1(start, position);
    var x: Inputs;
    {%- for a in io.inputs()[..plan.first_input] %}
    x.a{{ a.id }} = read{{ a.id }}(at.a{{ a.id }});
    {%- endfor %}
    store(at, compute(x, value));
}

fn fetch_complex(start: At, position: u32) -> Complex {
    {%- if plan.is_from_real() %}
    return Complex(fetch(start, 2u * position), fetch(start, 2u * position + 1u));
    {%- else %}
    let z = fetch(start, position);
    return Complex(z.x, z.y * direction());
    {%- endif %}
}

fn put_complex(start: At, position: u32, z: Complex) {
    let y = z * Complex(scale(), scale() * {% if plan.is_filtered %}-1.0{% else %}direction(){% endif %});
    {%- if plan.is_to_real() %}
    put(start, 2u * position, y.x);
    put(start, 2u * position + 1u, y.y);
    {%- else %}
    put(start, position, y);
    {%- endif %}
}
{% if plan.is_from_real() || plan.is_to_real() %}
// Twice the frequencies k and n / 2 - k of n real numbers, from those of their pairs as complex numbers. Between two
// conjugations, the same steps lead back.
fn untangled(low: Complex, high: Complex, k: u32) -> array<Complex, 2> {
    let even = low + conjugate(high);
    let odd = times(times_minus_i(low - conjugate(high)), root(k, {{ plan.turn(2 * plan.length) }}));
    return array(even + odd, conjugate(even - odd));
}
{% endif %}
{%- if plan.is_filtered %}{% let filter_id = io.direct()[0].id %}
// The way back is the forward transform again, between two conjugations.
fn filtered(z: Complex, frequency: u32) -> Complex {
    return conjugate(times(z, read{{ filter_id }}(origin().a{{ filter_id }} + frequency)));
}
{% endif %}
{#- The frequencies 0 and `length` of a real transform have one slot, so item 0 takes the middle one for its mirror. #}
{%- if plan.is_to_real() %}
fn fetch_pair(start: At, k: u32) -> array<Complex, 2> {
    return array(fetch_complex(start, k), fetch_complex(start, {{ plan.length }}u - k));
}

fn tangled(start: At, k: u32, x: array<Complex, 2>) -> array<Complex, 2> {
    if k > 0u {
        return untangled(x[0], x[1], k);
    }
    let ends = Complex(x[0].x + x[1].x, x[1].x - x[0].x);
    return array(ends, {% if plan.length % 2 == 0 %}2.0 * conjugate(fetch_complex(start, {{ plan.length / 2 }}u)){% else %}ends{% endif %});
}
{% else if plan.is_from_real() %}
fn put_pair(start: At, k: u32, x: array<Complex, 2>) {
    let y = untangled(x[0], x[1], k);
    put_complex(start, k, select(0.5 * y[0], Complex(x[0].x + x[0].y, 0.0), k == 0u));
    put_complex(start, {{ plan.length }}u - k, select(0.5 * y[1], Complex(x[0].x - x[0].y, 0.0), k == 0u));
    {%- if plan.length % 2 == 0 %}
    if k == 0u {
        put_complex(start, {{ plan.length / 2 }}u, conjugate(x[1]));
    }
    {%- endif %}
}
{% endif %}
{#- Names end in the numbers of a stage and of a round. #}
@compute @workgroup_size({{ io.threads }})
fn run(@builtin(local_invocation_index) thread: u32, grid: Grid) {
    let first = group_of(grid) * {{ plan.count }}u;
    if first >= p.sequences {
        return;
    }
    {%- for (s, stage) in stages.iter().enumerate() %}{% let total = plan.count * stage.items %}{% let is_last = s + 1 == stages.len() %}
    {% for i in 0..plan.rounds(stage) %}{% let n = "{}_{}"|format(s, i) %}
    {#- Past the last item, a thread repeats it, which spares its loads a branch. #}
    let is_own{{ n }} = {% if (i + 1) * plan.threads > total %}thread + {{ i * plan.threads }}u < {{ total }}u{% else %}true{% endif %};
    let index{{ n }} = select({{ total - 1 }}u, thread + {{ i * plan.threads }}u, is_own{{ n }});
    let sequence{{ n }} = index{{ n }} {% if stage.across %}% {{ plan.count }}u{% else %}/ {{ stage.items }}u{% endif %};
    let item{{ n }} = index{{ n }} {% if stage.across %}/ {{ plan.count }}u{% else %}% {{ stage.items }}u{% endif %};
    {%- if stage.role == Role::Mirrored %}
    let mirror{{ n }} = select({{ plan.length }}u - item{{ n }}, {% if plan.length % 2 == 0 %}{{ plan.length / 2 }}{% else %}0{% endif %}u, item{{ n }} == 0u);
    {%- else %}
    let place{{ n }} = item{{ n }} / {{ stage.earlier }}u * {{ stage.earlier * stage.radix }}u + item{{ n }} % {{ stage.earlier }}u;
    {%- endif %}
    {%- if s == 0 || is_last %}
    let start{{ n }} = along0(origin(), min(first + sequence{{ n }}, p.sequences - 1u));
    {%- endif %}
    {%- if s == 0 && stage.role == Role::Mirrored %}
    let x{{ n }} = fetch_pair(start{{ n }}, item{{ n }});
    {%- else if s == 0 %}
    let x{{ n }} = array({% for r in 0..stage.radix %}fetch_complex(start{{ n }}, item{{ n }} + {{ r * stage.items }}u), {% endfor %});
    {%- endif %}
    {%- endfor %}

    {%- if s > 0 && stage.role != Role::Filtered %}{% let writer = stages[s - 1] %}
    {%- for part in ["x", "y"] %}
    {%- if s > 1 || !loop.first %}
    workgroupBarrier();
    {%- endif %}
    {%- for i in 0..plan.rounds(writer) %}
    if is_own{{ s - 1 }}_{{ i }} {
        {%- for r in 0..writer.radix %}
        board[{{ plan.slot(boards, writer, [s - 1, i, r], true) }}] = y{{ s - 1 }}_{{ i }}[{{ r }}].{{ part }};
        {%- endfor %}
    }
    {%- endfor %}
    workgroupBarrier();
    {%- for i in 0..plan.rounds(stage) %}{% for r in 0..stage.radix %}
    let part_{{ part }}{{ s }}_{{ i }}_{{ r }} = board[{{ plan.slot(boards, stage, [s, i, r], false) }}];
    {%- endfor %}{% endfor %}
    {%- endfor %}
    {%- endif %}

    {%- for i in 0..plan.rounds(stage) %}{% let n = "{}_{}"|format(s, i) %}
    {%- if stage.role == Role::Filtered %}
    let x{{ n }} = array({% for r in 0..stage.radix %}filtered(y{{ s - 1 }}_{{ i }}[{{ r }}], item{{ n }} + {{ r * stage.items }}u), {% endfor %});
    {%- else if s > 0 %}
    let x{{ n }} = array({% for r in 0..stage.radix %}Complex(part_x{{ n }}_{{ r }}, part_y{{ n }}_{{ r }}), {% endfor %});
    {%- endif %}
    {%- if stage.role == Role::Mirrored %}{% if s == 0 %}
    let y{{ n }} = tangled(start{{ n }}, item{{ n }}, x{{ n }});
    {%- endif %}{% else if stage.role == Role::Copy %}
    let y{{ n }} = x{{ n }};
    {%- else if stage.earlier > 1 %}
    let y{{ n }} = butterfly{{ stage.radix }}(twiddled{{ stage.radix }}(x{{ n }}, item{{ n }} % {{ stage.earlier }}u, {{ plan.turn(stage.earlier * stage.radix) }}));
    {%- else if plan.has_earlier %}
    // The twiddles between this pass and the earlier ones.
    let frequency{{ n }} = start_in_line(start{{ n }}) % p.earlier;
    let common{{ n }} = root(frequency{{ n }} * item{{ n }}, p.earlier * {{ plan.length }}u, outer_angle());
    let t{{ n }} = twiddled{{ stage.radix }}(x{{ n }}, frequency{{ n }} * {{ stage.items }}u, p.earlier * {{ plan.length }}u, outer_angle());
    let y{{ n }} = butterfly{{ stage.radix }}(array({% for r in 0..stage.radix %}times(t{{ n }}[{{ r }}], common{{ n }}), {% endfor %}));
    {%- else %}
    let y{{ n }} = butterfly{{ stage.radix }}(x{{ n }});
    {%- endif %}
    {%- if is_last %}
    if is_own{{ n }} && first + sequence{{ n }} < p.sequences {
        {%- if stage.role == Role::Mirrored %}
        put_pair(start{{ n }}, item{{ n }}, x{{ n }});
        {%- else %}{% for r in 0..stage.radix %}
        put_complex(start{{ n }}, place{{ n }} + {{ r * stage.earlier }}u, y{{ n }}[{{ r }}]);
        {%- endfor %}{% endif %}
    }
    {%- endif %}
    {%- endfor %}
    {%- endfor %}
}

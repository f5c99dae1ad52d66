{#- Transforms of a few elements in a thread's registers, and the roots of unity between them. -#}

fn times(a: Complex, b: Complex) -> Complex {
    return Complex(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

fn times_minus_i(z: Complex) -> Complex {
    return Complex(z.y, -z.x);
}

fn conjugate(z: Complex) -> Complex {
    return Complex(z.x, -z.y);
}

// e^(-2 pi i m / n), where `angle` is pi / (2 n). Whole quarter turns go in integers, and a polynomial does the rest.
fn root(m: u32, n: u32, angle: Real) -> Complex {
    let quarters = u32(f32(m) * (f32(angle) * 2.546479) + 0.5);
    let rest = Real(bitcast<i32>(4u * m - quarters * n)) * angle;
    return Complex({% for more in 1..3 %}sine_after_turns{% if plan.is_double() %}_f64{% endif %}(rest, quarters + {{ more }}u), {% endfor %});
}
{% for n in plan.butterflies() %}
fn butterfly{{ n }}(x: array<Complex, {{ n }}>) -> array<Complex, {{ n }}> {
    {%- if n == 2 %}
    return array(x[0] + x[1], x[0] - x[1]);
    {%- else if let Some([first, second]) = factors::halves(*n) %}
    {%- for b in 0..*second %}
    let u{{ b }} = butterfly{{ first }}(array({% for a in 0..*first %}x[{{ a * second + b }}], {% endfor %}));
    {%- endfor %}
    {%- for k in 0..*first %}
    let v{{ k }} = butterfly{{ second }}(array(
        {%- for b in 0..*second %}{% let [cos, sin] = plan.cos_sin(b * k, *n) %}
        {%- if b * k == 0 %}
        u{{ b }}[{{ k }}],
        {%- else if 4 * b * k == n %}
        times_minus_i(u{{ b }}[{{ k }}]),
        {%- else if 2 * b * k == n %}
        -u{{ b }}[{{ k }}],
        {%- else %}
        times(u{{ b }}[{{ k }}], Complex({{ cos }}, -({{ sin }}))),
        {%- endif %}
        {%- endfor %}
    ));
    {%- endfor %}
    return array({% for k in 0..n %}v{{ k % first }}[{{ k / first }}], {% endfor %});
    {%- else %}
    {%- for j in 1..n / 2 + 1 %}
    let sum{{ j }} = x[{{ j }}] + x[{{ n - j }}];
    let difference{{ j }} = times_minus_i(x[{{ j }}] - x[{{ n - j }}]);
    {%- endfor %}
    {%- for k in 1..n / 2 + 1 %}
    let even{{ k }} = x[0]{% for j in 1..n / 2 + 1 %} + sum{{ j }} * {{ plan.cos_sin(j * k, *n)[0] }}{% endfor %};
    let odd{{ k }} = {% for j in 1..n / 2 + 1 %}{% if j > 1 %} + {% endif %}difference{{ j }} * {{ plan.cos_sin(j * k, *n)[1] }}{% endfor %};
    {%- endfor %}
    return array(
        x[0]{% for j in 1..n / 2 + 1 %} + sum{{ j }}{% endfor %},
        {%- for k in 1..n %}
        {% if k <= n / 2 %}even{{ k }} + odd{{ k }}{% else %}even{{ n - k }} - odd{{ n - k }}{% endif %},
        {%- endfor %}
    );
    {%- endif %}
}

// Each element r times root(r m). Every power is a few products from a root, so that errors do not add up.
fn twiddled{{ n }}(x: array<Complex, {{ n }}>, m: u32, n: u32, angle: Real) -> array<Complex, {{ n }}> {
    {%- for r in 1..n %}
    {%- if r == 1 || r == 4 || r == 16 %}
    let w{{ r }} = root({{ r }}u * m, n, angle);
    {%- else if r < 4 %}
    let w{{ r }} = times(w{{ r - 1 }}, w1);
    {%- else if r % 4 == 0 %}
    let w{{ r }} = times(w{{ r - 4 }}, w4);
    {%- else %}
    let w{{ r }} = times(w{{ r - r % 4 }}, w{{ r % 4 }});
    {%- endif %}
    {%- endfor %}
    return array(x[0], {% for r in 1..n %}times(x[{{ r }}], w{{ r }}), {% endfor %});
}
{% endfor %}

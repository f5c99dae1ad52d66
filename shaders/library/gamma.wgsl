// The logarithm of the gamma function, in the format of math.wgsl.

// At 2 + t for |t| <= 0.5, by its Taylor series. After the first, the coefficients are (-1)^k (zeta(k) - 1) / k.
// for T in f32 f64
fn lgamma_near_two_{T}(t: {T}) -> {T} {
    var tail = {T}(0);
    if {BITS} == 64 {
        tail = -9.439488275268395e-06 + t * (4.374866789907487e-06 + t * (-2.039215753801366e-06
            + t * (9.55141213040742e-07 + t * (-4.492469198764566e-07 + t * (2.1207184805554667e-07
            + t * (-1.00432248239681e-07 + t * (4.769810169363981e-08 + t * (-2.2711094608943164e-08
            + t * (1.0838659214896955e-08 + t * (-5.183475041970047e-09 + t * (2.4836745438024785e-09
            + t * (-1.1921401405860912e-09 + t * (5.731367241678862e-10)))))))))))));
    }
    return t * (0.42278433509846713 + t * (0.3224670334241132 + t * (-0.0673523010531981 + t * (0.020580808427784546
        + t * (-0.007385551028673986 + t * (0.0028905103307415234 + t * (-0.001192753911703261
        + t * (0.0005096695247430425 + t * (-0.00022315475845357936 + t * (9.945751278180853e-05
        + t * (-4.492623673813314e-05 + t * (2.0507212775670694e-05 + t * tail))))))))))));
}

// Stirling's series from 10 on. Below that, gamma(x + 1) = x gamma(x) leads to the neighbourhood of 2.
// for T in f32 f64
fn positive_lgamma_{T}(x: {T}) -> {T} {
    if x >= 10 {
        let inverse = divide_{T}({T}(1), x);
        let s = inverse * inverse;
        let series = 1.0 / 12.0 + s * (-1.0 / 360.0 + s * (1.0 / 1260.0 + s * (-1.0 / 1680.0
            + s * (1.0 / 1188.0 + s * (-691.0 / 360360.0 + s * (1.0 / 156.0))))));
        return (x - 0.5) * (log_{T}(x) - 1) + (0.41893853320467274 + inverse * series);
    }
    let whole = floor(x + 0.5);
    let t = fence_{T}(x - whole);
    if whole < 2 {
        return lgamma_near_two_{T}(t) - log1p_{T}(t) - log_{T}(select({T}(1), x, whole < 1));
    }
    var product = {T}(1);
    for (var k = 2; k < 10; k++) { product *= select({T}(1), t + {T}(k), {T}(k) < whole); }
    return lgamma_near_two_{T}(t) + log_{T}(product);
}

// for T in f32 f64
fn lgamma_{T}(x: {T}) -> {T} {
    let size = abs(x);
    let fraction = fence_{T}(size - floor(size));
    var result = positive_lgamma_{T}(size);
    if x < 0 {
        // gamma(x) gamma(-x) is -pi / (x sin(pi x)).
        let sine = sin_{T}(3.141592653589793 * min(fraction, 1 - fraction));
        result = 1.1447298858494002 - log_{T}(size) - log_{T}(sine) - result;
    }
    let is_pole = x <= 0 && fraction == 0;
    return select(select(result, infinity_{T}(), is_pole || isinf_{T}(x)), x, isnan_{T}(x));
}

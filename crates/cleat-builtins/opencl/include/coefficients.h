// Written by tools/coefficients.py. Polynomials start with their constant term.

#define TABLE __attribute__((unused)) static constant

// e^x = 1 + x + x^2 P(x), on [-0.3467, 0.3467]; error 2^-28.0.
TABLE float EXP_FLOAT[] = {
    0x1.fffffcp-2f, 0x1.555492p-3f, 0x1.5558f2p-5f, 0x1.123a0cp-7f, 0x1.6a243cp-10f,
};

// e^x = 1 + x + x^2 P(x), on [-0.3467, 0.3467]; error 2^-56.5.
TABLE double EXP_DOUBLE[] = {
    0x1.000000000000ap-1, 0x1.55555555554fap-3, 0x1.5555555550856p-5, 0x1.1111111127cb4p-7,
    0x1.6c16c18433587p-10, 0x1.a01a012a246d2p-13, 0x1.a01999f18a1fep-16, 0x1.71df25995520ep-19,
    0x1.28ad8cf8f171cp-22, 0x1.ad7f44d4d89a3p-26,
};

// e^x = 1 + x + x^2 P(x), on [-0.3467, 0.3467]; error 2^-28.7.
TABLE float EXPM1_FLOAT[] = {
    0x1p-1f, 0x1.555554p-3f, 0x1.5554bp-5f, 0x1.11118ap-7f, 0x1.6d723cp-10f, 0x1.a0322ep-13f,
};

// e^x = 1 + x + x^2 P(x), on [-0.3467, 0.3467]; error 2^-60.0.
TABLE double EXPM1_DOUBLE[] = {
    0x1p-1, 0x1.5555555555559p-3, 0x1.555555555553fp-5, 0x1.111111110f6cbp-7, 0x1.6c16c16c1f09fp-10,
    0x1.a01a01afda60dp-13, 0x1.a01a017bc00fap-16, 0x1.71ddf86ca373ep-19, 0x1.27e5362cd38b3p-22,
    0x1.af5e9751ef486p-26, 0x1.1ee89bdb64d88p-29,
};

// 2^x = 1 + x P(x), on [-0.5, 0.5]; error 2^-25.9.
TABLE float EXP2_FLOAT[] = {
    0x1.62e43p-1f, 0x1.ebfbdcp-3f, 0x1.c6aee8p-5f, 0x1.3b2d4cp-7f, 0x1.5f3e52p-10f, 0x1.41fbeep-13f,
};

// 2^x = 1 + x P(x), on [-0.5, 0.5]; error 2^-55.0.
TABLE double EXP2_DOUBLE[] = {
    0x1.62e42fefa39efp-1, 0x1.ebfbdff82c5a4p-3, 0x1.c6b08d7049fe8p-5, 0x1.3b2ab6fba0115p-7,
    0x1.5d87fe78cd60cp-10, 0x1.4309130ed968bp-13, 0x1.ffcbfba9b0efcp-17, 0x1.62bfc79c25573p-20,
    0x1.b5267c88b043fp-24, 0x1.e61b5125371ebp-28, 0x1.e79c2d18c1627p-32,
};

// 10^x = 1 + x P(x), on [-0.1506, 0.1506]; error 2^-26.4.
TABLE float EXP10_FLOAT[] = {
    0x1.26bb1cp+1f, 0x1.53524ap+1f, 0x1.046f68p+1f, 0x1.2bd9d8p+0f, 0x1.1584b6p-1f, 0x1.a68bdp-3f,
};

// 10^x = 1 + x P(x), on [-0.1506, 0.1506]; error 2^-54.5.
TABLE double EXP10_DOUBLE[] = {
    0x1.26bb1bbb55516p+1, 0x1.53524c73cea69p+1, 0x1.0470591de2cadp+1, 0x1.2bd7609fd9873p+0,
    0x1.1429ffd1d1a5ap-1, 0x1.a7ed70849b4eap-3, 0x1.16e4dfd2abacap-4, 0x1.4116b010029a3p-6,
    0x1.48977c206590ap-8, 0x1.2ea5dc47c2ce4p-10, 0x1.fc122be0c5665p-13, 0x1.8430423a5ee64p-15,
};

// 2^x = 1 + x P(x), on [-0.5, 0.5]; error 2^-23.1.
TABLE float ROUGH_EXP2_FLOAT[] = {
    0x1.62e42ap-1f, 0x1.ebf9bcp-3f, 0x1.c6b752p-5f, 0x1.3cea88p-7f, 0x1.5bba4p-10f,
};

// 2^x = 1 + x P(x), on [-0.5, 0.5]; error 2^-28.9.
TABLE double POW_EXP2_DOUBLE[] = {
    0x1.62e430af260fbp-1, 0x1.ebfbdc3c89a71p-3, 0x1.c6aee88fedbe3p-5, 0x1.3b2d4caa30c7ap-7,
    0x1.5f3e524784c16p-10, 0x1.41fbed05e6d63p-13,
};

// sinh(x) = x + x z P(z) with z = x^2, on [0, 1]; error 2^-25.3.
TABLE float SINH_FLOAT[] = {
    0x1.555598p-3f, 0x1.10f75ep-7f, 0x1.ab42eep-13f,
};

// sinh(x) = x + x z P(z) with z = x^2, on [0, 1]; error 2^-60.1.
TABLE double SINH_DOUBLE[] = {
    0x1.5555555555556p-3, 0x1.111111111101ep-7, 0x1.a01a01a0373cp-13, 0x1.71de3a3aec883p-19,
    0x1.ae6470117f027p-26, 0x1.6116e689417cdp-33, 0x1.b5cdc85971bfcp-41,
};

// log(1 + x) = x + x^2 P(x), on [-0.293, 0.415]; error 2^-27.4.
TABLE float LOG_FLOAT[] = {
    -0x1.fffff8p-2f, 0x1.55555p-2f, -0x1.00042cp-2f, 0x1.99a3a2p-3f, -0x1.5425c4p-3f,
    0x1.227724p-3f, -0x1.0f4cccp-3f, 0x1.082bbap-3f, -0x1.3775dp-4f,
};

// log(1 + x) = x + x^2 P(x), on [-0.293, 0.415]; error 2^-22.4.
TABLE float ROUGH_LOG_FLOAT[] = {
    -0x1.00006ep-1f, 0x1.5558eep-2f, -0x1.ff67ecp-3f, 0x1.97b34p-3f, -0x1.6138b4p-3f,
    0x1.4b52c2p-3f, -0x1.9c3706p-4f,
};

// 2 atanh(x) = 2 x + x z P(z) with z = x^2, on [0, 0.0295]; error 2^-59.5.
TABLE double LOG_DOUBLE[] = {
    0x1.5555555555593p-1, 0x1.999999997f972p-2, 0x1.24924942366bcp-2, 0x1.c71c51cb190bdp-3,
    0x1.74664cc3e4a96p-3, 0x1.39a03baf9d2a6p-3, 0x1.2f156596a7d78p-3,
};

// 2 atanh(x) = 2 x + 2/3 x z + x z^2 P(z) with z = x^2, on [0, 0.0295]; error 2^-66.3.
TABLE double POW_LOG_DOUBLE[] = {
    0x1.9999999999b36p-2, 0x1.249249245718fp-2, 0x1.c71c722e7a648p-3, 0x1.745ce98103c36p-3,
    0x1.3b1efe67a5e0cp-3, 0x1.0f7e2fa3c61a1p-3, 0x1.0e532eb9024c2p-3,
};

// log2(1 + x) = x P(x), on [-0.293, 0.415]; error 2^-33.2.
TABLE double POW_LOG2_DOUBLE[] = {
    0x1.71547652f199p+0, -0x1.7154767bff266p-1, 0x1.ec709bef97841p-2, -0x1.71543582b0074p-2,
    0x1.27773864c9f39p-2, -0x1.ec8d9cbe65c12p-3, 0x1.a614904325cc3p-3, -0x1.6eacab0b6b696p-3,
    0x1.45b0899d07a85p-3, -0x1.41a3395ea1abbp-3, 0x1.3cef16005e089p-3, -0x1.60a2ca6575e9fp-4,
};

// sin(x) = x + x z P(z) with z = x^2, on [0, 0.64]; error 2^-27.7.
TABLE float SIN_FLOAT[] = {
    -0x1.555544p-3f, 0x1.1106aep-7f, -0x1.990fbp-13f,
};

// sin(x) = x + x z P(z) with z = x^2, on [0, 0.617]; error 2^-57.8.
TABLE double SIN_DOUBLE[] = {
    -0x1.5555555555548p-3, 0x1.111111110f73p-7, -0x1.a01a019be92c5p-13, 0x1.71de3555369c7p-19,
    -0x1.ae5e4b8d78b34p-26, 0x1.5d8b587419d8dp-33,
};

// cos(x) = 1 + z P(z) with z = x^2, on [0, 0.64]; error 2^-30.9.
TABLE float COS_FLOAT[] = {
    -0x1p-1f, 0x1.55554ap-5f, -0x1.6c0bc6p-10f, 0x1.99c856p-16f,
};

// cos(x) = 1 + z P(z) with z = x^2, on [0, 0.617]; error 2^-59.9.
TABLE double COS_DOUBLE[] = {
    -0x1p-1, 0x1.555555555554cp-5, -0x1.6c16c16c1517cp-10, 0x1.a01a019cb19b8p-16,
    -0x1.27e4f809d6708p-22, 0x1.1ee9ebd67ad11p-29, -0x1.8fae925c5be2ap-37,
};

// asin(x) = x + x z P(z) with z = x^2, on [0, 0.25]; error 2^-27.6.
TABLE float ASIN_FLOAT[] = {
    0x1.5555c8p-3f, 0x1.330204p-4f, 0x1.747bbep-5f, 0x1.8c3e06p-6f, 0x1.595ca4p-5f,
};

// asin(x) = x + x z P(z) with z = x^2, on [0, 0.25]; error 2^-55.9.
TABLE double ASIN_DOUBLE[] = {
    0x1.555555555539p-3, 0x1.333333336e83cp-4, 0x1.6db6db4277849p-5, 0x1.f1c72c3a1b5c1p-6,
    0x1.6e89f420b3dbbp-6, 0x1.1c6be3ba9e021p-6, 0x1.c6fd946c64cb4p-7, 0x1.8ec43fd9615b3p-7,
    0x1.abc39622ed955p-8, 0x1.3ffd4aeb40d87p-6, -0x1.09e196436fb8ap-6, 0x1.0572ab9b7ac5fp-5,
};

// atan(x) = x + x z P(z) with z = x^2, on [0, 1]; error 2^-25.5.
TABLE float ATAN_FLOAT[] = {
    -0x1.5554dcp-2f, 0x1.9978ecp-3f, -0x1.230a96p-3f, 0x1.b4dec2p-4f, -0x1.355102p-4f,
    0x1.61ef0cp-5f, -0x1.0c183ep-6f, 0x1.7ea74p-9f,
};

// atan(x) = x + x z P(z) with z = x^2, on [0, 1]; error 2^-56.5.
TABLE double ATAN_DOUBLE[] = {
    -0x1.5555555555526p-2, 0x1.99999999955b4p-3, -0x1.249249237f5ccp-3, 0x1.c71c717fd152p-4,
    -0x1.745d11ae9fadcp-4, 0x1.3b13669c7ba8p-4, -0x1.110e513c562f5p-4, 0x1.e1bba781fee85p-5,
    -0x1.ae5e77f149a3cp-5, 0x1.82daea49a3c5cp-5, -0x1.59a432901f05ep-5, 0x1.2c2ec9f52190dp-5,
    -0x1.e9fb746017337p-6, 0x1.683e904ce7fe9p-6, -0x1.c7933e21037e2p-7, 0x1.d7be262aa3ac4p-8,
    -0x1.7a3edc5ecfdd7p-9, 0x1.b4025e88de004p-11, -0x1.3f3cfb39596b1p-13, 0x1.bbf87fcc5e97ap-17,
};

// erf(x) = x P(z) with z = x^2, on [0, 1]; error 2^-23.8.
TABLE float ERF_FLOAT[] = {
    0x1.20dd74p+0f, -0x1.81262cp-2f, 0x1.cdfc48p-4f, -0x1.b4cb3p-6f, 0x1.3be212p-8f,
    -0x1.f4e818p-12f, -0x1.d8142ap-16f,
};

// erf(x) = x P(z) with z = x^2, on [0, 1]; error 2^-55.1.
TABLE double ERF_DOUBLE[] = {
    0x1.20dd750429b6dp+0, -0x1.812746b03799dp-2, 0x1.ce2f21a03f85dp-4, -0x1.b82ce311a7287p-6,
    0x1.565bccee6dfap-8, -0x1.c02daea1c72f2p-11, 0x1.f9a2943b73297p-14, -0x1.f4c8014fc0ab7p-17,
    0x1.b9694733b609p-20, -0x1.5b7dec58f17c1p-23, 0x1.d36c71a8df7dap-27, -0x1.a0c5bffec12e1p-31,
};

// erf(1 + x) = 1 - 2^P(x), on [0, 3]; error 2^-26.9.
TABLE float ERF_TAIL_FLOAT[] = {
    -0x1.558eaep+1f, -0x1.e75308p+1f, -0x1.37662ap+0f, -0x1.e90458p-5f, 0x1.c8b8d6p-7f,
    -0x1.36b29p-9f, 0x1.96509p-13f,
};

// erf(1 + x) = 1 - 2^P(x), on [0, 5]; error 2^-54.2.
TABLE double ERF_TAIL_DOUBLE[] = {
    -0x1.558eada6637f3p+1, -0x1.e75328fe78bcp+1, -0x1.37627e9b61144p+0, -0x1.eb31367bd9dd5p-5,
    0x1.da57624c9f37ap-7, -0x1.7603abd957c68p-9, 0x1.66fbbb1c2a083p-12, 0x1.3ec340fd04c6ap-15,
    -0x1.4a2fe8a966493p-15, 0x1.d9ec4c3ef947fp-17, -0x1.b455fe82ed01bp-19, 0x1.ca036342f18d3p-22,
    0x1.a65cf6b90533p-27, -0x1.5bd549a1ab6b8p-26, 0x1.40eda81a5111cp-28, -0x1.23078cf4f8309p-31,
    0x1.bf313a545a753p-36,
};

// erfc(x) = e^(-x^2) P(t) / (1 + 2 x) with t = (x - 3) / (x + 3), on [-1, 0.572]; error 2^-24.0.
TABLE float ERFC_FLOAT[] = {
    0x1.40c524p+0f, -0x1.15c06ep-3f, -0x1.85a9f8p-5f, 0x1.098042p-3f, -0x1.e85202p-4f,
    0x1.181706p-4f, -0x1.89416ap-6f, 0x1.1d5edep-9f, 0x1.1bfdb2p-9f, -0x1.8dbdbcp-13f,
};

// erfc(x) = e^(-x^2) P(t) / (1 + 2 x) with t = (x - 3) / (x + 3), on [-1, 0.807]; error 2^-53.4.
TABLE double ERFC_DOUBLE[] = {
    0x1.40c522d7e4987p+0, -0x1.15c084bb9e8dbp-3, -0x1.85a15c58aa4e7p-5, 0x1.098366a5b3c8cp-3,
    -0x1.e88b803a4ab51p-4, 0x1.17ca28781afc5p-4, -0x1.8574c40b4788bp-6, 0x1.4b884df4d7295p-9,
    0x1.ef1bdce107d5fp-10, -0x1.98db46b82b57dp-11, -0x1.b91244e1d8d22p-14, 0x1.0659652f5052fp-13,
    0x1.4c1699d9ea26cp-18, -0x1.5126369049563p-16, -0x1.86f058618b7b2p-21, 0x1.d0ab06c9c685bp-19,
    0x1.772f667e241ap-22, -0x1.438379595e168p-21, -0x1.1934206d504d1p-23, 0x1.835bd81beee1ep-24,
    0x1.169d509e371bap-25, -0x1.12f9908005585p-27, -0x1.11d8ff87a39eep-28,
};

// 1 / gamma(1 + x) = 1 + x P(x), on [-0.5, 0.5]; error 2^-59.1.
TABLE double GAMMA_DOUBLE[] = {
    0x1.2788cfc6fb619p-1, -0x1.4fcf4026afa2ep-1, -0x1.5815e8fa270c2p-5, 0x1.5512320b44008p-3,
    -0x1.59af103c32522p-5, -0x1.3b4af2848dd09p-7, 0x1.d919c52698feap-8, -0x1.317112c91117cp-10,
    -0x1.c364fc25bfb86p-13, 0x1.0c8a775727b66p-13, -0x1.51cf15ccf810dp-16, -0x1.4fa97f3daee7ap-20,
    0x1.304a82a3443c4p-20, -0x1.b9eddf2cf27c7p-23, 0x1.4e723e80e56d5p-28, 0x1.66a7f1e7b09b9p-28,
};

// Pieces of 15, 24 bits.
TABLE float LN2_FLOAT[] = {
    0x1.62e4p-1f, 0x1.7f7d1cp-20f,
};

// Pieces of 41, 53 bits.
TABLE double LN2_DOUBLE[] = {
    0x1.62e42fefa3p-1, 0x1.3de6af278ece6p-42,
};

// Pieces of 15, 24 bits.
TABLE float LOG10_2_FLOAT[] = {
    0x1.344p-2f, 0x1.3509f6p-18f,
};

// Pieces of 41, 53 bits.
TABLE double LOG10_2_DOUBLE[] = {
    0x1.34413509f7p-2, 0x1.3fde623e2566bp-43,
};

// Pieces of 24, 24 bits.
TABLE float LOG10_E_FLOAT[] = {
    0x1.bcb7bp-2f, 0x1.526e5p-26f,
};

// Pieces of 24, 24, 24 bits.
TABLE float HALF_PI_FLOAT[] = {
    0x1.921fb4p+0f, 0x1.4442dp-24f, 0x1.846988p-48f,
};

// Pieces of 53, 53 bits.
TABLE double LOG10_E_DOUBLE[] = {
    0x1.bcb7b1526e50ep-2, 0x1.95355baaafad3p-57,
};

// Pieces of 53, 53, 53 bits.
TABLE double HALF_PI_DOUBLE[] = {
    0x1.921fb54442d18p+0, 0x1.1a62633145c06p-54, 0x1.c1cd129024e08p-107,
};

// Pieces of 30, 30, 30, 53 bits.
TABLE double SHORT_HALF_PI_DOUBLE[] = {
    0x1.921fb54p+0, 0x1.10b46118p-30, 0x1.313198ap-61, 0x1.701b839a25204p-92,
};

// The bits of 2/pi, after one word for its integer part.
TABLE ulong TWO_OVER_PI[] = {
    0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041,
    0xfe5163abdebbc561, 0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e,
    0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b,
    0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab,
    0xf0cfbc209af4361d,
};

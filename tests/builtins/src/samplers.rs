//! Every kind of image with every kind of sampler, by the specification's formulas.

use crate::device::{Argument, Device, Shape};
use crate::number::FLOAT;
use anyhow::{Context, Result, ensure};
use opencl3::memory::*;
use opencl3::program::Program;

use opencl3::types::cl_image_format;

const POINTS: usize = 300;
const FORMAT: cl_image_format =
    cl_image_format { image_channel_order: CL_R, image_channel_data_type: CL_FLOAT };

struct Kind {
    name: &'static str,
    shape: Shape,
    /// How many of its axes are filtered. One more, if it has one, counts layers.
    axes: usize,
    /// Picks its coordinate out of a vector of four.
    swizzle: &'static str,
    /// Its size, from the query functions.
    size: &'static str,
}

const KINDS: [Kind; 5] = [
    Kind {
        name: "image1d_t",
        shape: Shape { kind: CL_MEM_OBJECT_IMAGE1D, region: [7, 1, 1] },
        axes: 1,
        swizzle: "x",
        size: "get_image_width(image), 1, 1, 0",
    },
    Kind {
        name: "image1d_array_t",
        shape: Shape { kind: CL_MEM_OBJECT_IMAGE1D_ARRAY, region: [7, 3, 1] },
        axes: 1,
        swizzle: "xy",
        size: "get_image_width(image), get_image_array_size(image), 1, 0",
    },
    Kind {
        name: "image2d_t",
        shape: Shape { kind: CL_MEM_OBJECT_IMAGE2D, region: [7, 5, 1] },
        axes: 2,
        swizzle: "xy",
        size: "get_image_width(image), get_image_height(image), 1, 0",
    },
    Kind {
        name: "image2d_array_t",
        shape: Shape { kind: CL_MEM_OBJECT_IMAGE2D_ARRAY, region: [7, 5, 3] },
        axes: 2,
        swizzle: "xyzw",
        size: "get_image_dim(image), get_image_array_size(image), 0",
    },
    Kind {
        name: "image3d_t",
        shape: Shape { kind: CL_MEM_OBJECT_IMAGE3D, region: [7, 5, 3] },
        axes: 3,
        swizzle: "xyzw",
        size: "get_image_dim(image)",
    },
];

#[derive(Clone, Copy, Debug)]
struct Sampling {
    is_normalized: bool,
    addressing: u32,
    filter: u32,
}

pub fn check(device: &Device) -> Result<()> {
    let clamping = [CL_ADDRESS_CLAMP_TO_EDGE, CL_ADDRESS_CLAMP];
    let repeating = [CL_ADDRESS_REPEAT, CL_ADDRESS_MIRRORED_REPEAT];
    let modes = [(false, clamping), (true, clamping), (true, repeating)];
    for kind in &KINDS {
        let program = device.build(&kind.source())?;
        let image = kind.numbered_image(device, &program).context(kind.name)?;
        for (is_normalized, addressing) in
            modes.iter().flat_map(|(flag, modes)| modes.map(|mode| (*flag, mode)))
        {
            for filter in [CL_FILTER_NEAREST, CL_FILTER_LINEAR] {
                let sampling = Sampling { is_normalized, addressing, filter };
                kind.check_samples(device, &program, &image, sampling)
                    .with_context(|| format!("{} with {sampling:x?}", kind.name))?;
            }
        }
    }
    Ok(())
}

impl Kind {
    fn source(&self) -> String {
        let Self { name, swizzle, size, .. } = self;
        format!(
            "kernel void number(write_only {name} image) {{
                int4 size = (int4)({size});
                int i = get_global_id(0);
                int4 p = (int4)(i % size.x, i / size.x % size.y, i / size.x / size.y % size.z, 0);
                write_imagef(image, p.{swizzle}, i + 1);
            }}
            kernel void sample(read_only {name} image, sampler_t sampler, global float4 *points) {{
                size_t i = get_global_id(0);
                points[i] = read_imagef(image, sampler, points[i].{swizzle});
            }}"
        )
    }

    /// An image whose pixels a kernel has numbered from 1.
    fn numbered_image(&self, device: &Device, program: &Program) -> Result<Image> {
        let pixels = self.shape.region.iter().product();
        let image = device.image(FORMAT, &self.shape, &vec![0; pixels * 4])?;
        device.launch(program, "number", pixels, &[Argument::Image(&image)])?;
        let found: Vec<_> = FLOAT.decode(&device.read_image(&image, self.shape.region)?).collect();
        ensure!(found.iter().zip(1..).all(|(x, i)| x.real() == f64::from(i)), "wrote {found:?}");
        Ok(image)
    }

    fn check_samples(
        &self,
        device: &Device,
        program: &Program,
        image: &Image,
        sampling: Sampling,
    ) -> Result<()> {
        // Sixteenths keep the arithmetic exact, and often land on the edges of pixels.
        let mut rng = fastrand::Rng::with_seed(1);
        let mut coordinate = |axis: usize| {
            let is_normalized = sampling.is_normalized && axis < self.axes;
            f64::from(if is_normalized { rng.i32(-24..40) } else { rng.i32(-24..120) }) / 16.0
        };
        let points: Vec<_> = (0..POINTS).map(|_| [0, 1, 2, 3].map(&mut coordinate)).collect();
        let bytes: Vec<_> =
            points.as_flattened().iter().flat_map(|&x| FLOAT.real(x).encode()).collect();

        let buffer = device.buffer(&bytes)?;
        let Sampling { is_normalized, addressing, filter } = sampling;
        let sampler = Sampler::create(&device.context, is_normalized.into(), addressing, filter)?;
        let arguments =
            [Argument::Image(image), Argument::Sampler(&sampler), Argument::Buffer(&buffer)];
        device.launch(program, "sample", POINTS, &arguments)?;

        for (point, found) in points.iter().zip(FLOAT.decode(&device.read(&buffer)?).step_by(4)) {
            let wanted = self.sample(point, sampling);
            ensure!(found.real() == wanted, "{point:?} reads as {found:?}, not {wanted}");
        }
        Ok(())
    }

    fn sample(&self, point: &[f64; 4], sampling: Sampling) -> f64 {
        let sizes = self.shape.region.map(|size| size as f64);
        let [xs, ys, zs] = [0, 1, 2].map(|axis| match axis < self.axes {
            true => sampling.taps(point[axis], sizes[axis]),
            false => vec![(point[axis].round_ties_even().clamp(0.0, sizes[axis] - 1.0), 1.0)],
        });
        let mut sum = 0.0;
        for (x, a) in &xs {
            for (y, b) in &ys {
                for (z, c) in &zs {
                    sum += a * b * c * (1.0 + x + sizes[0] * (y + sizes[1] * z));
                }
            }
        }
        sum
    }
}

impl Sampling {
    /// The pixels that count along one axis, with their weights. The border, being 0, is left out.
    fn taps(self, s: f64, size: f64) -> Vec<(f64, f64)> {
        let u = match self.addressing {
            CL_ADDRESS_REPEAT => (s - s.floor()) * size,
            CL_ADDRESS_MIRRORED_REPEAT => (s - 2.0 * (0.5 * s).round_ties_even()).abs() * size,
            _ if self.is_normalized => s * size,
            _ => s,
        };
        let (first, weight) = match self.filter {
            CL_FILTER_LINEAR => ((u - 0.5).floor(), (u - 0.5).rem_euclid(1.0)),
            _ => (u.floor(), 0.0),
        };
        let address = |(i, weight): (f64, f64)| match self.addressing {
            CL_ADDRESS_REPEAT => Some((i.rem_euclid(size), weight)),
            CL_ADDRESS_CLAMP => (0.0..size).contains(&i).then_some((i, weight)),
            _ => Some((i.clamp(0.0, size - 1.0), weight)),
        };
        [(first, 1.0 - weight), (first + 1.0, weight)].into_iter().filter_map(address).collect()
    }
}

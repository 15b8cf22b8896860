//! A camera app's frame loop: a kernel converts YUV to RGB, threads filter it on the CPU, a second
//! kernel sharpens it, and the result is read back. It does not ask for profiling.
//!
//! ```text
//! cargo build --release --example camera_pipeline
//! accel-exporter run -- target/release/examples/camera_pipeline --change-at 80 --extra-passes 14
//! ```

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::ptr::{null, null_mut};
use std::time::Instant;

use anyhow::{Context as _, anyhow};
use clap::Parser;
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_GPU, Device, get_all_devices};
use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE, ClMem};
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;

const SOURCE: &str = "
kernel void to_rgb(global const uchar *yuv, global uchar4 *rgb) {
    size_t x = get_global_id(0), y = get_global_id(1), width = get_global_size(0);
    global const uchar *uv = yuv + width * get_global_size(1) + y / 2 * width + (x & ~1);
    float luma = yuv[y * width + x], u = uv[0] - 128.0f, v = uv[1] - 128.0f;
    float4 linear = (float4)(luma + 1.402f * v, luma - 0.344f * u - 0.714f * v, luma + 1.772f * u, 255.0f);
    rgb[y * width + x] = convert_uchar4_sat(sqrt(fmax(linear, 0.0f) * 255.0f));
}

kernel void sharpen(global const uchar4 *in, global uchar4 *out) {
    int x = get_global_id(0), y = get_global_id(1), width = get_global_size(0), height = get_global_size(1);
    float4 around = 0.0f;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            around += convert_float4(in[clamp(y + dy, 0, height - 1) * width + clamp(x + dx, 0, width - 1)]);
    out[y * width + x] = convert_uchar4_sat(2.0f * convert_float4(in[y * width + x]) - around / 9.0f);
}";

#[derive(Parser)]
#[command(about = "A camera app's frame loop, which can be made to slow down midway")]
struct Flags {
    #[arg(long, default_value_t = 160)]
    frames: usize,
    #[arg(long, default_value_t = 640, value_parser = clap::value_parser!(u16).range(2..))]
    width: u16,
    #[arg(long, default_value_t = 480, value_parser = clap::value_parser!(u16).range(2..))]
    height: u16,
    /// Threads for the CPU passes
    #[arg(long, default_value_t = 4, value_parser = clap::value_parser!(u16).range(1..))]
    threads: u16,
    /// CPU passes a frame
    #[arg(long, default_value_t = 7)]
    passes: usize,
    /// The frame, counted from 0, at which `frame N` is printed and the changes below begin
    #[arg(long, value_name = "N")]
    change_at: Option<usize>,
    /// Multiply the kernels' range by this
    #[arg(long, default_value_t = 1, requires = "change_at", value_parser = clap::value_parser!(u8).range(1..))]
    grow: u8,
    /// Add this many CPU passes
    #[arg(long, default_value_t = 0, requires = "change_at")]
    extra_passes: usize,
    /// Write part of the image to this file between the kernels, and wait for the disk
    #[arg(long, value_name = "FILE", requires = "change_at")]
    sync_to: Option<PathBuf>,
    /// How many such writes a frame
    #[arg(long, default_value_t = 1, requires = "sync_to")]
    sync_writes: usize,
}

struct Pipeline {
    queue: CommandQueue,
    to_rgb: Kernel,
    sharpen: Kernel,
    yuv: Buffer<u8>,
    rgb: Buffer<u8>,
    sharp: Buffer<u8>,
}

#[allow(unsafe_code)]
impl Pipeline {
    #[allow(deprecated)] // Its successor needs OpenCL 2.0, which many phones and FPGAs lack.
    fn new(device: Device, pixels: usize) -> anyhow::Result<Self> {
        let context = Context::from_device(&device)?;
        let program = Program::create_and_build_from_source(&context, SOURCE, "").map_err(|log| anyhow!(log))?;
        // SAFETY: no host pointer is given.
        let buffer = |bytes| unsafe { Buffer::<u8>::create(&context, CL_MEM_READ_WRITE, bytes, null_mut()) };
        let (yuv, rgb, sharp) = (buffer(pixels * 2)?, buffer(pixels * 4)?, buffer(pixels * 4)?);
        let (to_rgb, sharpen) = (Kernel::create(&program, "to_rgb")?, Kernel::create(&program, "sharpen")?);
        for (kernel, input, output) in [(&to_rgb, &yuv, &rgb), (&sharpen, &rgb, &sharp)] {
            // SAFETY: each kernel takes two buffers.
            unsafe { kernel.set_arg(0, &input.get()).and_then(|()| kernel.set_arg(1, &output.get())) }?;
        }
        Ok(Self { queue: CommandQueue::create_default(&context, 0)?, to_rgb, sharpen, yuv, rgb, sharp })
    }

    fn launch(&self, kernel: &Kernel, range: [usize; 2]) -> anyhow::Result<()> {
        // SAFETY: the buffers were made for the largest range.
        unsafe { self.queue.enqueue_nd_range_kernel(kernel.get(), 2, null(), range.as_ptr(), null(), &[]) }?;
        Ok(())
    }

    fn convert(&mut self, camera: &[u8], range: [usize; 2], image: &mut [u8]) -> anyhow::Result<()> {
        // SAFETY: the call blocks, so the slice outlives it.
        unsafe { self.queue.enqueue_write_buffer(&mut self.yuv, CL_BLOCKING, 0, camera, &[]) }?;
        self.launch(&self.to_rgb, range)?;
        self.read(&self.rgb, image)
    }

    fn sharpen(&mut self, range: [usize; 2], image: &mut [u8]) -> anyhow::Result<()> {
        // SAFETY: the call blocks, so the slice outlives it.
        unsafe { self.queue.enqueue_write_buffer(&mut self.rgb, CL_BLOCKING, 0, image, &[]) }?;
        self.launch(&self.sharpen, range)?;
        self.read(&self.sharp, image)
    }

    fn read(&self, buffer: &Buffer<u8>, image: &mut [u8]) -> anyhow::Result<()> {
        // SAFETY: the call blocks, so the slice outlives it.
        unsafe { self.queue.enqueue_read_buffer(buffer, CL_BLOCKING, 0, image, &[]) }?;
        Ok(())
    }
}

/// Smooths each colour along the rows, each thread taking a band of the image.
fn filter(image: &mut [u8], threads: usize, passes: usize) {
    let band = (image.len() / 4).div_ceil(threads) * 4;
    std::thread::scope(|scope| {
        for band in image.chunks_mut(band) {
            scope.spawn(move || (0..passes).for_each(|_| smooth(band)));
        }
    });
}

fn smooth(band: &mut [u8]) {
    let (mut left, mut rest) = (0, band);
    while let [a, b, c, d, after @ ..] = rest {
        let pixel = u32::from_le_bytes([*a, *b, *c, *d]);
        left = (left & pixel) + (((left ^ pixel) & 0xfefe_fefe) >> 1);
        [*a, *b, *c, *d] = left.to_le_bytes();
        rest = after;
    }
}

fn main() -> anyhow::Result<()> {
    let flags = Flags::parse();
    let first = |kind| get_all_devices(kind).ok()?.first().copied();
    let device =
        Device::new(first(CL_DEVICE_TYPE_GPU).or_else(|| first(CL_DEVICE_TYPE_ALL)).context("no OpenCL device")?);
    let (width, height) = (usize::from(flags.width), usize::from(flags.height));
    let mut pipeline = Pipeline::new(device, width * height * usize::from(flags.grow) + width)?;
    let camera: Vec<u8> = (0..width * height * 3 / 2).map(|index| (index * 7 % 251) as u8).collect();
    let mut image = vec![0; width * height * 4];
    let log = flags.sync_to.as_ref().map(File::create).transpose().context("cannot create the --sync-to file")?;

    let start = Instant::now();
    for frame in 0..flags.frames {
        if flags.change_at == Some(frame) {
            println!("frame {frame}");
        }
        let changed = flags.change_at.is_some_and(|first| frame >= first);
        let range = [width, if changed { height * usize::from(flags.grow) } else { height }];
        pipeline.convert(&camera, range, &mut image)?;
        filter(&mut image, flags.threads.into(), flags.passes + if changed { flags.extra_passes } else { 0 });
        if let Some(log) = log.as_ref().filter(|_| changed) {
            for _ in 0..flags.sync_writes {
                log.write_all_at(&image[..image.len().min(64 << 10)], 0)?;
                log.sync_all()?;
            }
        }
        pipeline.sharpen(range, &mut image)?;
    }
    let each = start.elapsed().as_secs_f64() * 1e3 / flags.frames.max(1) as f64;
    println!("{} frames on {}, {each:.1} ms each", flags.frames, device.name()?);
    Ok(())
}

//! Every function of an OpenCL library, and its place in a dispatch table.

/// Calls `$each!` with the functions that a loader exports and then with vendors' own exports.
///
/// Arguments are given by width: `W` is a pointer, handle or size, `I` has 32 bits and `L` has 64.
/// An `Object` function takes a pointer to an error code after them.
macro_rules! with_functions {
    ($each:ident) => {
        $each! {
            standard {
                clGetPlatformIDs(I W W) -> Status;
                clGetPlatformInfo(W I W W W) -> Status;
                clGetDeviceIDs(W L I W W) -> Status;
                clGetDeviceInfo(W I W W W) -> Status;
                clCreateContext(W I W W W) -> Object;
                clCreateContextFromType(W L W W) -> Object;
                clRetainContext(W) -> Status;
                clReleaseContext(W) -> Status;
                clGetContextInfo(W I W W W) -> Status;
                clCreateCommandQueue(W W L) -> Object;
                clRetainCommandQueue(W) -> Status;
                clReleaseCommandQueue(W) -> Status;
                clGetCommandQueueInfo(W I W W W) -> Status;
                clSetCommandQueueProperty(W L I W) -> Status;
                clCreateBuffer(W L W W) -> Object;
                clCreateImage2D(W L W W W W W) -> Object;
                clCreateImage3D(W L W W W W W W W) -> Object;
                clRetainMemObject(W) -> Status;
                clReleaseMemObject(W) -> Status;
                clGetSupportedImageFormats(W L I I W W) -> Status;
                clGetMemObjectInfo(W I W W W) -> Status;
                clGetImageInfo(W I W W W) -> Status;
                clCreateSampler(W I I I) -> Object;
                clRetainSampler(W) -> Status;
                clReleaseSampler(W) -> Status;
                clGetSamplerInfo(W I W W W) -> Status;
                clCreateProgramWithSource(W I W W) -> Object;
                clCreateProgramWithBinary(W I W W W W) -> Object;
                clRetainProgram(W) -> Status;
                clReleaseProgram(W) -> Status;
                clBuildProgram(W I W W W W) -> Status;
                clUnloadCompiler() -> Status;
                clGetProgramInfo(W I W W W) -> Status;
                clGetProgramBuildInfo(W W I W W W) -> Status;
                clCreateKernel(W W) -> Object;
                clCreateKernelsInProgram(W I W W) -> Status;
                clRetainKernel(W) -> Status;
                clReleaseKernel(W) -> Status;
                clSetKernelArg(W I W W) -> Status;
                clGetKernelInfo(W I W W W) -> Status;
                clGetKernelWorkGroupInfo(W W I W W W) -> Status;
                clWaitForEvents(I W) -> Status;
                clGetEventInfo(W I W W W) -> Status;
                clRetainEvent(W) -> Status;
                clReleaseEvent(W) -> Status;
                clGetEventProfilingInfo(W I W W W) -> Status;
                clFlush(W) -> Status;
                clFinish(W) -> Status;
                clEnqueueReadBuffer(W W I W W W I W W) -> Status;
                clEnqueueWriteBuffer(W W I W W W I W W) -> Status;
                clEnqueueCopyBuffer(W W W W W W I W W) -> Status;
                clEnqueueReadImage(W W I W W W W W I W W) -> Status;
                clEnqueueWriteImage(W W I W W W W W I W W) -> Status;
                clEnqueueCopyImage(W W W W W W I W W) -> Status;
                clEnqueueCopyImageToBuffer(W W W W W W I W W) -> Status;
                clEnqueueCopyBufferToImage(W W W W W W I W W) -> Status;
                clEnqueueMapBuffer(W W I L W W I W W) -> Object;
                clEnqueueMapImage(W W I L W W W W I W W) -> Object;
                clEnqueueUnmapMemObject(W W W I W W) -> Status;
                clEnqueueNDRangeKernel(W W I W W W I W W) -> Status;
                clEnqueueTask(W W I W W) -> Status;
                clEnqueueNativeKernel(W W W W I W W I W W) -> Status;
                clEnqueueMarker(W W) -> Status;
                clEnqueueWaitForEvents(W I W) -> Status;
                clEnqueueBarrier(W) -> Status;
                clGetExtensionFunctionAddress(W) -> Pointer;
                clCreateFromGLBuffer(W L I) -> Object;
                clCreateFromGLTexture2D(W L I I I) -> Object;
                clCreateFromGLTexture3D(W L I I I) -> Object;
                clCreateFromGLRenderbuffer(W L I) -> Object;
                clGetGLObjectInfo(W W W) -> Status;
                clGetGLTextureInfo(W I W W W) -> Status;
                clEnqueueAcquireGLObjects(W I W I W W) -> Status;
                clEnqueueReleaseGLObjects(W I W I W W) -> Status;
                clGetGLContextInfoKHR(W I W W W) -> Status;
                clSetEventCallback(W I W W) -> Status;
                clCreateSubBuffer(W L I W) -> Object;
                clSetMemObjectDestructorCallback(W W W) -> Status;
                clCreateUserEvent(W) -> Object;
                clSetUserEventStatus(W I) -> Status;
                clEnqueueReadBufferRect(W W I W W W W W W W W I W W) -> Status;
                clEnqueueWriteBufferRect(W W I W W W W W W W W I W W) -> Status;
                clEnqueueCopyBufferRect(W W W W W W W W W W I W W) -> Status;
                clCreateSubDevicesEXT(W W I W W) -> Status;
                clRetainDeviceEXT(W) -> Status;
                clReleaseDeviceEXT(W) -> Status;
                clCreateEventFromGLsyncKHR(W W) -> Object;
                clCreateSubDevices(W W I W W) -> Status;
                clRetainDevice(W) -> Status;
                clReleaseDevice(W) -> Status;
                clCreateImage(W L W W W) -> Object;
                clCreateProgramWithBuiltInKernels(W I W W) -> Object;
                clCompileProgram(W I W W I W W W W) -> Status;
                clLinkProgram(W I W W I W W W) -> Object;
                clUnloadPlatformCompiler(W) -> Status;
                clGetKernelArgInfo(W I I W W W) -> Status;
                clEnqueueFillBuffer(W W W W W W I W W) -> Status;
                clEnqueueFillImage(W W W W W I W W) -> Status;
                clEnqueueMigrateMemObjects(W I W L I W W) -> Status;
                clEnqueueMarkerWithWaitList(W I W W) -> Status;
                clEnqueueBarrierWithWaitList(W I W W) -> Status;
                clGetExtensionFunctionAddressForPlatform(W W) -> Pointer;
                clCreateFromGLTexture(W L I I I) -> Object;
                clCreateFromEGLImageKHR(W W W L W) -> Object;
                clEnqueueAcquireEGLObjectsKHR(W I W I W W) -> Status;
                clEnqueueReleaseEGLObjectsKHR(W I W I W W) -> Status;
                clCreateEventFromEGLSyncKHR(W W W) -> Object;
                clCreateCommandQueueWithProperties(W W W) -> Object;
                clCreatePipe(W L I I W) -> Object;
                clGetPipeInfo(W I W W W) -> Status;
                clSVMAlloc(W L W I) -> Pointer;
                clSVMFree(W W) -> Nothing;
                clEnqueueSVMFree(W I W W W I W W) -> Status;
                clEnqueueSVMMemcpy(W I W W W I W W) -> Status;
                clEnqueueSVMMemFill(W W W W W I W W) -> Status;
                clEnqueueSVMMap(W I L W W I W W) -> Status;
                clEnqueueSVMUnmap(W W I W W) -> Status;
                clCreateSamplerWithProperties(W W) -> Object;
                clSetKernelArgSVMPointer(W I W) -> Status;
                clSetKernelExecInfo(W I W W) -> Status;
                clGetKernelSubGroupInfoKHR(W W I W W W W W) -> Status;
                clCloneKernel(W) -> Object;
                clCreateProgramWithIL(W W W) -> Object;
                clEnqueueSVMMigrateMem(W I W W L I W W) -> Status;
                clGetDeviceAndHostTimer(W W W) -> Status;
                clGetHostTimer(W W) -> Status;
                clGetKernelSubGroupInfo(W W I W W W W W) -> Status;
                clSetDefaultDeviceCommandQueue(W W W) -> Status;
                clSetProgramReleaseCallback(W W W) -> Status;
                clSetProgramSpecializationConstant(W I W W) -> Status;
                clCreateBufferWithProperties(W W L W W) -> Object;
                clCreateImageWithProperties(W W L W W W) -> Object;
                clSetContextDestructorCallback(W W W) -> Status;
                clGetKernelSuggestedLocalWorkSize(W W I W W W) -> Status;
            }
            vendor {
                clImportMemoryARM(W L W W W) -> Object;
                clGetDeviceImageInfoQCOM(W W W W I W W W) -> Status;
                clSetPerfHintQCOM(W I) -> Status;
                clNewRecordingQCOM(W) -> Object;
                clEndRecordingQCOM(W) -> Status;
                clRetainRecordingQCOM(W) -> Status;
                clReleaseRecordingQCOM(W) -> Status;
                clEnqueueRecordingQCOM(W W W W W W W W W W I W W) -> Status;
            }
        }
    };
}
pub(crate) use with_functions;

macro_rules! number_slots {
    (
        standard { $($name:ident $arguments:tt -> $kind:ident;)* }
        vendor { $($extra:ident $extra_arguments:tt -> $extra_kind:ident;)* }
    ) => {
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(usize)]
        pub enum Slot {
            $($name = std::mem::offset_of!(opencl_sys::cl_icd::cl_icd_dispatch, $name) / size_of::<usize>(),)*
            $($extra,)*
            // These are only to be had from clGetExtensionFunctionAddress.
            clCreateCommandQueueWithPropertiesKHR,
            clCreateCommandBufferKHR,
            clEnqueueCommandBufferKHR,
            clEnqueueMemFillINTEL,
            clEnqueueMemsetINTEL,
            clEnqueueMigrateMemINTEL,
            clEnqueueMemcpyINTEL,
        }

        /// With NUL-terminated names.
        pub const EXPORTED: &[(Slot, &str)] = &[
            $((Slot::$name, concat!(stringify!($name), "\0")),)*
            $((Slot::$extra, concat!(stringify!($extra), "\0")),)*
        ];
    };
}
with_functions!(number_slots);

/// How many slots a loader's table has, up to OpenCL 3.1.
pub const STANDARD_SLOTS: usize = Slot::clGetKernelSuggestedLocalWorkSize as usize + 1;
pub const SLOTS: usize = Slot::clEnqueueMemcpyINTEL as usize + 1;

/// Functions' addresses by slot; 0 where there is none.
pub type Table = [usize; SLOTS];

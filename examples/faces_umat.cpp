// The pipeline of faces.cpp on cv::UMat, which runs it through OpenCL. Build it in the same way, and then:
//
//     whyslow ./faces_umat [FRAMES [PHOTO [CASCADE]]]
//     whyslow compare --run ./faces --run ./faces_umat
//
// With no GPU, install pocl-opencl-icd and set OPENCV_OPENCL_DEVICE=:CPU:
#define FACES_IMAGE cv::UMat
#include "faces.cpp"

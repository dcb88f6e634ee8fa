pub struct BlockMatrix;
pub struct CompressedMatrix;
pub struct CoordinateMatrix;
